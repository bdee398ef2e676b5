--
-- PostgreSQL database dump
--


-- Dumped from database version 15.20 (Debian 15.20-0+deb12u1)
-- Dumped by pg_dump version 15.20 (Debian 15.20-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: app; Type: SCHEMA; Schema: -; Owner: app
--

CREATE SCHEMA app;


ALTER SCHEMA app OWNER TO app;

--
-- Name: legwork; Type: SCHEMA; Schema: -; Owner: postgres
--

CREATE SCHEMA legwork;


ALTER SCHEMA legwork OWNER TO postgres;

--
-- Name: legwork; Type: EXTENSION; Schema: -; Owner: -
--

CREATE EXTENSION IF NOT EXISTS legwork WITH SCHEMA legwork;


--
-- Name: EXTENSION legwork; Type: COMMENT; Schema: -; Owner: 
--

COMMENT ON EXTENSION legwork IS 'The scheduler of a CI system: matrices, needs, exact caps and batches';


--
-- Name: submit(text, text, text, text, json); Type: FUNCTION; Schema: app; Owner: app
--

CREATE FUNCTION app.submit(project text, request text, dialect text, workflow text, context json DEFAULT '{}'::json) RETURNS bigint
    LANGUAGE sql
    BEGIN ATOMIC
 SELECT legwork.submit(project, workflow, dialect, context, request) AS submit;
END;


ALTER FUNCTION app.submit(project text, request text, dialect text, workflow text, context json) OWNER TO app;

--
-- Name: submit_steps(text, jsonb, boolean); Type: FUNCTION; Schema: app; Owner: app
--

CREATE FUNCTION app.submit_steps(project text, spec jsonb, sealed boolean DEFAULT true) RETURNS bigint
    LANGUAGE sql
    BEGIN ATOMIC
 SELECT legwork.submit_steps(project, spec, sealed, 'first'::text) AS submit_steps;
END;


ALTER FUNCTION app.submit_steps(project text, spec jsonb, sealed boolean) OWNER TO app;

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: attempts; Type: TABLE; Schema: app; Owner: app
--

CREATE TABLE app.attempts (
    id integer NOT NULL,
    project text,
    job bigint,
    name text,
    token text,
    batch bigint,
    completed boolean DEFAULT false
);


ALTER TABLE app.attempts OWNER TO app;

--
-- Name: attempts_id_seq; Type: SEQUENCE; Schema: app; Owner: app
--

CREATE SEQUENCE app.attempts_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER TABLE app.attempts_id_seq OWNER TO app;

--
-- Name: attempts_id_seq; Type: SEQUENCE OWNED BY; Schema: app; Owner: app
--

ALTER SEQUENCE app.attempts_id_seq OWNED BY app.attempts.id;


--
-- Name: jobs; Type: VIEW; Schema: app; Owner: app
--

CREATE VIEW app.jobs AS
 SELECT r.request,
    j.id,
    j.run,
    j.project,
    j.key,
    j.name,
    j.leg,
    j.status,
    j.matrix,
    j.labels,
    j.outputs,
    j.error,
    j.allowed_failure,
    j.cancel_requested,
    j.attempt,
    j.runner,
    j.batch,
    j.queued_at,
    j.started_at,
    j.finished_at,
    j.reason,
    j.exit_code,
    j.lease_until
   FROM (legwork.jobs j
     JOIN legwork.runs r ON ((r.id = j.run)));


ALTER TABLE app.jobs OWNER TO app;

--
-- Name: kept; Type: TABLE; Schema: app; Owner: app
--

CREATE TABLE app.kept (
    name text NOT NULL,
    value text NOT NULL
);


ALTER TABLE app.kept OWNER TO app;

--
-- Name: attempts id; Type: DEFAULT; Schema: app; Owner: app
--

ALTER TABLE ONLY app.attempts ALTER COLUMN id SET DEFAULT nextval('app.attempts_id_seq'::regclass);


--
-- Data for Name: attempts; Type: TABLE DATA; Schema: app; Owner: app
--

COPY app.attempts (id, project, job, name, token, batch, completed) FROM stdin;
1	github leased	4	build	2.4.2199d671ea22cb0309d82b53774febc4	\N	f
2	github leased	5	lint-fails	2.5.15ea18258f2c482ec105552c66d54b04	\N	f
3	github lapsed	9	heard	3.9.03687e51c50d689a546500f17ffd726f	\N	f
4	github lapsed	10	unheard	3.10.f53a15245092183ee15f205bcd17d70c	\N	f
5	github throttled	12	same (1, x)	4.12.7acbf6b989515976866d2fe8691e2f8a	\N	f
6	github throttled	15	mixed (linux, 1)	4.15.e422e5543b95594a5a9ba3795c85108d	\N	f
7	github throttled	16	mixed (linux, 2)	4.16.936c2a539aa4c32e25dabe972797abf5	\N	f
8	github late matrix	23	setup	5.23.4c55b9a682b933a3e97a6daab06da175	\N	f
9	github expanded matrix	29	test (7)	6.29.49e3d3bee1b2e03a9b8edc5a53cf1c03	\N	f
10	github called	38	ci / one of 3	7.38.6ab5ba0961591090dda9079f40858e41	\N	f
11	github group	43	a	8.43.9f69fcfa08b182ff9ec9b22cde0079a0	\N	f
12	github job group	51	deploy (1)	12.51.1fbda5d997474f2f6d85aa7f6887bdbb	\N	f
13	github batch	59	test (1)	14.59.5aab7a7285ad5ece964d4c97ed6499a0	1	t
14	github rerunning	70	setup	16.70.60051a4a9d63a44075ef157e81fee3af	\N	f
15	github cancelling	75	long	17.75.49e9705233134fe6d0ae53abadcaf613	\N	f
16	gitlab leased	81	build-fails	19.81.fd2b33ad3e21823642f70d8f6d4d1f11	\N	f
17	gitlab leased	82	lint-fails	19.82.8aa3fb54db3b4406e49ae251a76183b2	\N	f
18	gitlab lapsed	90	a	20.90.3355d1aba8b30902b05c091e8b45afde	\N	f
19	gitlab group	92	deploy 1/2	21.92.a6089300582a00ed35d071ff508bf9dc	\N	f
20	gitlab batch	107	test 1/4	25.107.8c318ca0f5ee274c6e60c702024a8318	2	f
21	gitlab superseded	115	a	27.115.d8945c10bb33bad155e1308bcc2b8d0c	\N	f
22	steps leased	118	1-config_builder 1/1	28.118.83cfa9ca798a83b6fa2f372ec53d07fa	3	f
23	steps lapsed	123	1-indexer 1/1	29.123.5ae932b1e9f2c0a81150d370ee8be5b3	4	f
24	steps throttled	126	1-plan 1/3	30.126.0ce4e4de47479e09ddff38217556c8c6	5	f
25	steps reserved	131	1-indexer 1/1	31.131.557837873207dfd9d48a4cb884b1a0de	8	t
26	steps lingering	137	1-indexer 1/1	32.137.acbea21c129082392c7d3f2e3f3aeab4	10	t
27	steps lingering	138	2-indexer 1/1	32.138.efee204840d7efae16ec1f573057e0f1	11	f
28	steps unsealed	143	1-indexer 1/1	33.143.e2558ce30d025e4b063cc5ce4c8c932e	12	t
29	steps failed	146	1-plan 1/1	34.146.8a5e92772df786fe35940f50a78c9172	13	t
30	capped	150	a (1)	35.150.fa748b9928163abec0ec16f2a26f6287	\N	f
31	capped	151	a (2)	35.151.ad975285fb5f7304ee6b86b8d39b57a8	\N	f
\.


--
-- Data for Name: kept; Type: TABLE DATA; Schema: app; Owner: app
--

COPY app.kept (name, value) FROM stdin;
runner key	lwr_45b410f2b4604456a0cb167c8ae4b7a4d0b5860a2ee94483bf842322f914024b
client key	lwc_9e84671a556a4c87bbf823ab76be11e697526cbfb1704f7e99ddec656e786732
revoked key	lwc_f53f4b37601a44f38282cc7960909f5b2ece5fa410074f819712daf0b07cefea
cursor	0001000000000303-000000000000008b
keyed token	39.162.9923566cfd57e4ca09e76783e3ae6807
stopped at	2026-12-29 07:04:49.481828+00
\.


--
-- Data for Name: _attempts; Type: TABLE DATA; Schema: legwork; Owner: postgres
--

COPY legwork._attempts (run, job, mark, started_at, number, ordinal, acknowledged, cancel, batch, lease, lease_until, deadline, token, runner, request) FROM stdin;
2	4	281474976711401	2026-12-29 07:04:48.287938+00	1	0	t	f	\N	3600	2026-12-29 08:04:48.290146+00	2026-12-29 17:04:48.287938+00	2.4.2199d671ea22cb0309d82b53774febc4	old	github leased 01:00:00 2
2	5	281474976711401	2026-12-29 07:04:48.287938+00	1	1	t	f	\N	3600	2026-12-29 08:04:48.29019+00	2026-12-29 13:04:48.287938+00	2.5.15ea18258f2c482ec105552c66d54b04	old	github leased 01:00:00 2
3	9	281474976711403	2026-12-29 07:04:48.292209+00	1	0	t	f	\N	1	2026-12-29 07:04:49.292521+00	2026-12-29 13:04:48.292209+00	3.9.03687e51c50d689a546500f17ffd726f	old	github lapsed 00:00:01 1
3	10	281474976711404	2026-12-29 07:04:48.292989+00	1	0	f	f	\N	1	2026-12-29 07:04:49.292989+00	2026-12-29 13:04:48.292989+00	3.10.f53a15245092183ee15f205bcd17d70c	old	github lapsed 00:00:01 2
4	12	281474976711406	2026-12-29 07:04:48.298194+00	1	0	f	f	\N	3600	2026-12-29 08:04:48.298194+00	2026-12-29 13:04:48.298194+00	4.12.7acbf6b989515976866d2fe8691e2f8a	old	github throttled 01:00:00 3
4	15	281474976711406	2026-12-29 07:04:48.298194+00	1	1	f	f	\N	3600	2026-12-29 08:04:48.298194+00	2026-12-29 13:04:48.298194+00	4.15.e422e5543b95594a5a9ba3795c85108d	old	github throttled 01:00:00 3
4	16	281474976711406	2026-12-29 07:04:48.298194+00	1	2	f	f	\N	3600	2026-12-29 08:04:48.298194+00	2026-12-29 13:04:48.298194+00	4.16.936c2a539aa4c32e25dabe972797abf5	old	github throttled 01:00:00 3
5	23	281474976711408	2026-12-29 07:04:48.300942+00	1	0	f	f	\N	3600	2026-12-29 08:04:48.300942+00	2026-12-29 13:04:48.300942+00	5.23.4c55b9a682b933a3e97a6daab06da175	old	github late matrix 01:00:00 1
6	29	281474976711410	2026-12-29 07:04:48.306499+00	1	0	f	f	\N	3600	2026-12-29 08:04:48.306499+00	2026-12-29 13:04:48.306499+00	6.29.49e3d3bee1b2e03a9b8edc5a53cf1c03	old	github expanded matrix 01:00:00 1
7	38	281474976711412	2026-12-29 07:04:48.309136+00	1	0	f	f	\N	3600	2026-12-29 08:04:48.309136+00	2026-12-29 13:04:48.309136+00	7.38.6ab5ba0961591090dda9079f40858e41	old	github called 01:00:00 1
8	43	281474976711414	2026-12-29 07:04:48.313945+00	1	0	f	f	\N	3600	2026-12-29 08:04:48.313945+00	2026-12-29 13:04:48.313945+00	8.43.9f69fcfa08b182ff9ec9b22cde0079a0	old	github group 01:00:00 1
12	51	281474976711417	2026-12-29 07:04:48.316838+00	1	0	f	f	\N	3600	2026-12-29 08:04:48.316838+00	2026-12-29 13:04:48.316838+00	12.51.1fbda5d997474f2f6d85aa7f6887bdbb	old	github job group 01:00:00 1
16	70	281474976711424	2026-12-29 07:04:48.32904+00	2	0	f	f	\N	3600	2026-12-29 08:04:48.32904+00	2026-12-29 13:04:48.32904+00	16.70.60051a4a9d63a44075ef157e81fee3af	old	github rerunning 01:00:00 1
17	75	281474976711426	2026-12-29 07:04:48.3308+00	1	0	f	t	\N	3600	2026-12-29 08:04:48.3308+00	2026-12-29 08:04:48.331126+00	17.75.49e9705233134fe6d0ae53abadcaf613	old	github cancelling 01:00:00 1
19	81	281474976711430	2026-12-29 07:04:48.338932+00	1	0	t	f	\N	3600	2026-12-29 08:04:48.33933+00	2026-12-29 09:04:48.338932+00	19.81.fd2b33ad3e21823642f70d8f6d4d1f11	old	gitlab leased 01:00:00 2
19	82	281474976711430	2026-12-29 07:04:48.338932+00	1	1	t	f	\N	3600	2026-12-29 08:04:48.339363+00	2026-12-29 09:04:48.338932+00	19.82.8aa3fb54db3b4406e49ae251a76183b2	old	gitlab leased 01:00:00 2
20	90	281474976711432	2026-12-29 07:04:48.340571+00	1	0	t	f	\N	1	2026-12-29 07:04:49.340871+00	2026-12-29 08:04:48.340571+00	20.90.3355d1aba8b30902b05c091e8b45afde	old	gitlab lapsed 00:00:01 1
21	92	281474976711434	2026-12-29 07:04:48.342832+00	1	0	f	f	\N	3600	2026-12-29 08:04:48.342832+00	2026-12-29 08:04:48.342832+00	21.92.a6089300582a00ed35d071ff508bf9dc	old	gitlab group 01:00:00 1
25	107	281474976711438	2026-12-29 07:04:48.346047+00	1	0	f	f	2	3600	2026-12-29 08:04:48.346047+00	2026-12-29 08:04:48.346047+00	25.107.8c318ca0f5ee274c6e60c702024a8318	old	gitlab batch 01:00:00 1
27	115	281474976711442	2026-12-29 07:04:48.350476+00	1	0	f	f	\N	3600	2026-12-29 08:04:48.350476+00	2026-12-29 08:04:48.350476+00	27.115.d8945c10bb33bad155e1308bcc2b8d0c	old	gitlab superseded 01:00:00 1
28	118	281474976711444	2026-12-29 07:04:48.352761+00	1	0	t	f	3	3600	2026-12-29 08:04:48.353076+00	2026-12-29 13:04:48.352761+00	28.118.83cfa9ca798a83b6fa2f372ec53d07fa	old	steps leased 01:00:00 1
29	123	281474976711446	2026-12-29 07:04:48.354626+00	1	0	t	f	4	1	2026-12-29 07:04:49.354942+00	2026-12-29 13:04:48.354626+00	29.123.5ae932b1e9f2c0a81150d370ee8be5b3	old	steps lapsed 00:00:01 1
30	126	281474976711448	2026-12-29 07:04:48.356466+00	1	0	f	f	5	3600	2026-12-29 08:04:48.356466+00	2026-12-29 13:04:48.356466+00	30.126.0ce4e4de47479e09ddff38217556c8c6	old	steps throttled 01:00:00 1
32	138	281474976711452	2026-12-29 07:04:48.361617+00	1	0	f	f	11	3600	2026-12-29 08:04:48.361617+00	2026-12-29 13:04:48.361617+00	32.138.efee204840d7efae16ec1f573057e0f1	old	steps lingering 01:00:00 1
35	150	281474976711461	2026-12-29 07:04:48.373889+00	1	0	f	f	\N	3600	2026-12-29 08:04:48.373889+00	2026-12-29 13:04:48.373889+00	35.150.fa748b9928163abec0ec16f2a26f6287	old	capped 01:00:00 9
35	151	281474976711461	2026-12-29 07:04:48.373889+00	1	1	f	f	\N	3600	2026-12-29 08:04:48.373889+00	2026-12-29 13:04:48.373889+00	35.151.ad975285fb5f7304ee6b86b8d39b57a8	old	capped 01:00:00 9
39	162	281474976711465	2026-12-29 07:04:48.378466+00	1	0	f	f	\N	3600	2026-12-29 08:04:48.378466+00	2026-12-29 13:04:48.378466+00	39.162.9923566cfd57e4ca09e76783e3ae6807	pool	\N
\.


--
-- Data for Name: _batches; Type: TABLE DATA; Schema: legwork; Owner: postgres
--

COPY legwork._batches (id, run, node, jobs, closed, expected, load, runner, lease, last_job, reserved, idle_since, expires_at) FROM stdin;
1	14	0	1	f	f	\N	old	3600	59	\N	2026-12-29 07:04:48.32066+00	2026-12-29 08:04:48.320661+00
2	25	0	1	f	f	\N	old	\N	\N	\N	\N	\N
3	28	0	1	f	f	{"site":{"git_ref":"main","environment":null,"runs_on":["linux"]},"phase":"setup","workspaces":0,"last_step":1}	\N	\N	\N	\N	\N	\N
4	29	0	1	f	f	{"site":{"git_ref":"main","environment":null,"runs_on":["linux"]},"phase":"setup","workspaces":0,"last_step":1}	\N	\N	\N	\N	\N	\N
5	30	0	1	f	f	{"site":{"git_ref":"main","environment":null,"runs_on":["linux"]},"phase":"layer","workspaces":2,"last_step":1}	\N	\N	\N	\N	\N	\N
6	30	0	1	f	f	{"site":{"git_ref":"main","environment":null,"runs_on":["linux"]},"phase":"layer","workspaces":2,"last_step":1}	\N	\N	\N	\N	\N	\N
7	30	0	1	f	f	{"site":{"git_ref":"main","environment":null,"runs_on":["linux"]},"phase":"layer","workspaces":1,"last_step":1}	\N	\N	\N	\N	\N	\N
8	31	1	2	f	f	{"site":{"git_ref":"main","environment":null,"runs_on":["linux"]},"phase":"setup","workspaces":2,"last_step":2}	old	3600	131	132	2026-12-29 07:04:48.358359+00	2026-12-29 08:04:48.35836+00
9	31	1	1	f	f	{"site":{"git_ref":"main","environment":null,"runs_on":["linux"]},"phase":"layer","workspaces":1,"last_step":2}	\N	\N	\N	\N	\N	\N
11	32	1	1	f	f	{"site":{"git_ref":"other","environment":null,"runs_on":["linux"]},"phase":"setup","workspaces":0,"last_step":2}	\N	\N	\N	\N	\N	\N
10	32	1	1	f	t	{"site":{"git_ref":"main","environment":null,"runs_on":["linux"]},"phase":"setup","workspaces":0,"last_step":1}	old	3600	137	\N	2026-12-29 07:04:48.360951+00	2026-12-29 08:04:48.362981+00
12	33	0	1	f	f	{"site":{"git_ref":"main","environment":null,"runs_on":["linux"]},"phase":"setup","workspaces":0,"last_step":1}	old	3600	143	\N	2026-12-29 07:04:48.365118+00	2026-12-29 08:04:48.365119+00
13	34	0	1	t	f	{"site":{"git_ref":"main","environment":null,"runs_on":["linux"]},"phase":"layer","workspaces":1,"last_step":1}	old	3600	146	\N	\N	\N
14	37	0	1	f	f	{"site":{"git_ref":"main","environment":null,"runs_on":["linux"]},"phase":"setup","workspaces":0,"last_step":1}	\N	\N	\N	\N	\N	\N
\.


--
-- Data for Name: _caps; Type: TABLE DATA; Schema: legwork; Owner: postgres
--

COPY legwork._caps (project, max_running, running) FROM stdin;
36	2	2
37	0	0
\.


--
-- Data for Name: _events; Type: TABLE DATA; Schema: legwork; Owner: postgres
--

COPY legwork._events (mark, id, at, project, run, job, attempt, change, detail) FROM stdin;
281474976711400	6	2026-12-29 07:04:48.28548+00	2	2	\N	1	queued	\N
281474976711400	7	2026-12-29 07:04:48.28548+00	2	2	6	0	blocked	\N
281474976711400	8	2026-12-29 07:04:48.28548+00	2	2	7	0	blocked	\N
281474976711400	9	2026-12-29 07:04:48.28548+00	2	2	4	0	queued	\N
281474976711400	10	2026-12-29 07:04:48.28548+00	2	2	5	0	queued	\N
281474976711401	11	2026-12-29 07:04:48.287938+00	2	2	\N	1	running	\N
281474976711401	12	2026-12-29 07:04:48.287938+00	2	2	4	1	running	old
281474976711401	13	2026-12-29 07:04:48.287938+00	2	2	5	1	running	old
281474976711402	14	2026-12-29 07:04:48.291403+00	3	3	\N	1	queued	\N
281474976711402	15	2026-12-29 07:04:48.291403+00	3	3	9	0	queued	\N
281474976711402	16	2026-12-29 07:04:48.291403+00	3	3	10	0	queued	\N
281474976711403	17	2026-12-29 07:04:48.292209+00	3	3	\N	1	running	\N
281474976711403	18	2026-12-29 07:04:48.292209+00	3	3	9	1	running	old
281474976711404	19	2026-12-29 07:04:48.292989+00	3	3	10	1	running	old
281474976711405	20	2026-12-29 07:04:48.296316+00	4	4	\N	1	queued	\N
281474976711405	21	2026-12-29 07:04:48.296316+00	4	4	12	0	queued	\N
281474976711405	22	2026-12-29 07:04:48.296316+00	4	4	13	0	queued	\N
281474976711405	23	2026-12-29 07:04:48.296316+00	4	4	14	0	queued	\N
281474976711405	24	2026-12-29 07:04:48.296316+00	4	4	15	0	queued	\N
281474976711405	25	2026-12-29 07:04:48.296316+00	4	4	16	0	queued	\N
281474976711405	26	2026-12-29 07:04:48.296316+00	4	4	17	0	queued	\N
281474976711405	27	2026-12-29 07:04:48.296316+00	4	4	18	0	queued	\N
281474976711405	28	2026-12-29 07:04:48.296316+00	4	4	19	0	queued	\N
281474976711405	29	2026-12-29 07:04:48.296316+00	4	4	20	0	queued	\N
281474976711405	30	2026-12-29 07:04:48.296316+00	4	4	21	0	queued	\N
281474976711406	31	2026-12-29 07:04:48.298194+00	4	4	\N	1	running	\N
281474976711406	32	2026-12-29 07:04:48.298194+00	4	4	12	1	running	old
281474976711406	33	2026-12-29 07:04:48.298194+00	4	4	15	1	running	old
281474976711406	34	2026-12-29 07:04:48.298194+00	4	4	16	1	running	old
281474976711407	35	2026-12-29 07:04:48.300302+00	5	5	\N	1	queued	\N
281474976711407	36	2026-12-29 07:04:48.300302+00	5	5	24	0	blocked	\N
281474976711407	37	2026-12-29 07:04:48.300302+00	5	5	25	0	blocked	\N
281474976711407	38	2026-12-29 07:04:48.300302+00	5	5	26	0	blocked	\N
281474976711407	39	2026-12-29 07:04:48.300302+00	5	5	23	0	queued	\N
281474976711408	40	2026-12-29 07:04:48.300942+00	5	5	\N	1	running	\N
281474976711408	41	2026-12-29 07:04:48.300942+00	5	5	23	1	running	old
281474976711409	42	2026-12-29 07:04:48.30239+00	6	6	\N	1	queued	\N
281474976711409	43	2026-12-29 07:04:48.30239+00	6	6	29	0	blocked	\N
281474976711409	44	2026-12-29 07:04:48.30239+00	6	6	30	0	blocked	\N
281474976711409	45	2026-12-29 07:04:48.30239+00	6	6	31	0	blocked	\N
281474976711409	46	2026-12-29 07:04:48.30239+00	6	6	28	0	queued	\N
281474976711410	47	2026-12-29 07:04:48.303352+00	6	6	\N	1	running	\N
281474976711410	48	2026-12-29 07:04:48.303352+00	6	6	28	1	running	old
281474976711410	51	2026-12-29 07:04:48.306053+00	6	6	28	1	success	\N
281474976711410	52	2026-12-29 07:04:48.306053+00	6	6	29	0	queued	\N
281474976711410	53	2026-12-29 07:04:48.306053+00	6	6	32	0	queued	\N
281474976711410	54	2026-12-29 07:04:48.306053+00	6	6	33	0	queued	\N
281474976711410	55	2026-12-29 07:04:48.306053+00	6	6	30	0	failure	line 8, column 52: job "broken": strategy: the argument of fromJSON is not valid JSON: EOF while parsing a value at line 1 column 0; found ""
281474976711410	56	2026-12-29 07:04:48.306499+00	6	6	29	1	running	old
281474976711411	57	2026-12-29 07:04:48.308624+00	7	7	\N	1	queued	\N
281474976711411	58	2026-12-29 07:04:48.308624+00	7	7	39	0	blocked	\N
281474976711411	59	2026-12-29 07:04:48.308624+00	7	7	40	0	blocked	\N
281474976711411	60	2026-12-29 07:04:48.308624+00	7	7	41	0	blocked	\N
281474976711411	61	2026-12-29 07:04:48.308624+00	7	7	38	0	queued	\N
281474976711412	62	2026-12-29 07:04:48.309136+00	7	7	\N	1	running	\N
281474976711412	63	2026-12-29 07:04:48.309136+00	7	7	38	1	running	old
281474976711413	64	2026-12-29 07:04:48.311609+00	8	8	\N	1	queued	\N
281474976711413	65	2026-12-29 07:04:48.311609+00	8	8	43	0	queued	\N
281474976711413	66	2026-12-29 07:04:48.313341+00	8	9	\N	1	queued	\N
281474976711413	67	2026-12-29 07:04:48.313341+00	8	9	45	0	blocked	\N
281474976711414	68	2026-12-29 07:04:48.313945+00	8	8	\N	1	running	\N
281474976711414	69	2026-12-29 07:04:48.313945+00	8	8	43	1	running	old
281474976711415	70	2026-12-29 07:04:48.315036+00	10	10	\N	1	queued	\N
281474976711415	71	2026-12-29 07:04:48.315036+00	10	10	47	0	queued	\N
281474976711415	72	2026-12-29 07:04:48.315529+00	10	11	\N	1	queued	\N
281474976711415	73	2026-12-29 07:04:48.315529+00	10	11	49	0	blocked	\N
281474976711416	74	2026-12-29 07:04:48.316389+00	12	12	\N	1	queued	\N
281474976711416	75	2026-12-29 07:04:48.316389+00	12	12	54	0	blocked	\N
281474976711416	76	2026-12-29 07:04:48.316389+00	12	12	51	0	queued	\N
281474976711416	77	2026-12-29 07:04:48.316389+00	12	12	52	0	queued	\N
281474976711416	78	2026-12-29 07:04:48.316389+00	12	12	53	0	queued	\N
281474976711417	79	2026-12-29 07:04:48.316838+00	12	12	\N	1	running	\N
281474976711417	80	2026-12-29 07:04:48.316838+00	12	12	51	1	running	old
281474976711418	81	2026-12-29 07:04:48.317715+00	13	13	\N	1	queued	\N
281474976711418	82	2026-12-29 07:04:48.317715+00	13	13	57	0	blocked	\N
281474976711418	83	2026-12-29 07:04:48.317715+00	13	13	56	0	manual	\N
281474976711418	84	2026-12-29 07:04:48.318149+00	13	13	\N	1	manual	\N
281474976711419	85	2026-12-29 07:04:48.319179+00	14	14	\N	1	queued	\N
281474976711419	86	2026-12-29 07:04:48.319179+00	14	14	59	0	queued	\N
281474976711419	87	2026-12-29 07:04:48.319179+00	14	14	60	0	queued	\N
281474976711419	88	2026-12-29 07:04:48.319179+00	14	14	61	0	queued	\N
281474976711419	89	2026-12-29 07:04:48.319179+00	14	14	62	0	queued	\N
281474976711419	90	2026-12-29 07:04:48.319179+00	14	14	63	0	queued	\N
281474976711420	91	2026-12-29 07:04:48.319901+00	14	14	\N	1	running	\N
281474976711420	92	2026-12-29 07:04:48.319901+00	14	14	59	1	running	old
281474976711420	93	2026-12-29 07:04:48.320906+00	14	14	59	1	success	\N
281474976711421	94	2026-12-29 07:04:48.321804+00	15	15	\N	1	queued	\N
281474976711421	95	2026-12-29 07:04:48.321804+00	15	15	66	0	blocked	\N
281474976711421	96	2026-12-29 07:04:48.321804+00	15	15	67	0	blocked	\N
281474976711421	97	2026-12-29 07:04:48.321804+00	15	15	65	0	queued	\N
281474976711422	98	2026-12-29 07:04:48.322292+00	15	15	\N	1	running	\N
281474976711422	99	2026-12-29 07:04:48.322292+00	15	15	65	1	running	old
281474976711422	101	2026-12-29 07:04:48.323177+00	15	15	65	1	success	\N
281474976711422	102	2026-12-29 07:04:48.323177+00	15	15	66	0	queued	\N
281474976711422	103	2026-12-29 07:04:48.323355+00	15	15	66	1	running	old
281474976711422	104	2026-12-29 07:04:48.324208+00	15	15	66	1	failure	\N
281474976711422	105	2026-12-29 07:04:48.324208+00	15	15	67	0	skipped	it needs "bad", which failed
281474976711422	106	2026-12-29 07:04:48.324208+00	15	15	\N	1	failure	\N
281474976711423	107	2026-12-29 07:04:48.325394+00	16	16	\N	1	queued	\N
281474976711423	108	2026-12-29 07:04:48.325394+00	16	16	71	0	blocked	\N
281474976711423	109	2026-12-29 07:04:48.325394+00	16	16	72	0	blocked	\N
281474976711423	110	2026-12-29 07:04:48.325394+00	16	16	73	0	blocked	\N
281474976711423	111	2026-12-29 07:04:48.325394+00	16	16	70	0	queued	\N
281474976711424	112	2026-12-29 07:04:48.325956+00	16	16	\N	1	running	\N
281474976711424	113	2026-12-29 07:04:48.325956+00	16	16	70	1	running	old
281474976711424	114	2026-12-29 07:04:48.326733+00	16	16	70	1	failure	\N
281474976711424	115	2026-12-29 07:04:48.326733+00	16	16	71	0	skipped	it needs "setup", which failed
281474976711424	116	2026-12-29 07:04:48.326733+00	16	16	72	0	skipped	it needs "setup", which failed
281474976711424	117	2026-12-29 07:04:48.326733+00	16	16	73	0	queued	\N
281474976711424	118	2026-12-29 07:04:48.326919+00	16	16	73	1	running	old
281474976711424	119	2026-12-29 07:04:48.327293+00	16	16	73	1	success	\N
281474976711424	120	2026-12-29 07:04:48.327293+00	16	16	\N	1	failure	\N
281474976711424	121	2026-12-29 07:04:48.328853+00	16	16	70	1	blocked	\N
281474976711424	122	2026-12-29 07:04:48.328853+00	16	16	72	0	blocked	\N
281474976711424	123	2026-12-29 07:04:48.328853+00	16	16	71	0	blocked	\N
281474976711424	124	2026-12-29 07:04:48.328853+00	16	16	73	1	blocked	\N
281474976711424	125	2026-12-29 07:04:48.328853+00	16	16	\N	2	queued	\N
281474976711424	126	2026-12-29 07:04:48.328853+00	16	16	70	1	queued	\N
281474976711424	127	2026-12-29 07:04:48.32904+00	16	16	\N	2	running	\N
281474976711424	128	2026-12-29 07:04:48.32904+00	16	16	70	2	running	old
281474976711425	129	2026-12-29 07:04:48.330328+00	18	17	\N	1	queued	\N
281474976711425	130	2026-12-29 07:04:48.330328+00	18	17	76	0	blocked	\N
281474976711425	131	2026-12-29 07:04:48.330328+00	18	17	77	0	blocked	\N
281474976711425	132	2026-12-29 07:04:48.330328+00	18	17	75	0	queued	\N
281474976711426	133	2026-12-29 07:04:48.3308+00	18	17	\N	1	running	\N
281474976711426	134	2026-12-29 07:04:48.3308+00	18	17	75	1	running	old
281474976711426	135	2026-12-29 07:04:48.331361+00	18	17	77	0	cancelled	its run was cancelled
281474976711426	136	2026-12-29 07:04:48.331361+00	18	17	75	0	cancel_requested	its run was cancelled
281474976711426	137	2026-12-29 07:04:48.331361+00	18	17	\N	1	cancel_requested	\N
281474976711427	138	2026-12-29 07:04:48.332243+00	19	18	\N	1	queued	\N
281474976711427	139	2026-12-29 07:04:48.332243+00	19	18	79	0	queued	\N
281474976711429	140	2026-12-29 07:04:48.338297+00	20	19	\N	1	queued	\N
281474976711429	141	2026-12-29 07:04:48.338297+00	20	19	83	0	blocked	\N
281474976711429	142	2026-12-29 07:04:48.338297+00	20	19	84	0	blocked	\N
281474976711429	143	2026-12-29 07:04:48.338297+00	20	19	85	0	blocked	\N
281474976711429	144	2026-12-29 07:04:48.338297+00	20	19	86	0	blocked	\N
281474976711429	145	2026-12-29 07:04:48.338297+00	20	19	87	0	blocked	\N
281474976711429	146	2026-12-29 07:04:48.338297+00	20	19	88	0	blocked	\N
281474976711429	147	2026-12-29 07:04:48.338297+00	20	19	81	0	queued	\N
281474976711429	148	2026-12-29 07:04:48.338297+00	20	19	82	0	queued	\N
281474976711430	149	2026-12-29 07:04:48.338932+00	20	19	\N	1	running	\N
281474976711430	150	2026-12-29 07:04:48.338932+00	20	19	81	1	running	old
281474976711430	151	2026-12-29 07:04:48.338932+00	20	19	82	1	running	old
281474976711431	152	2026-12-29 07:04:48.340114+00	21	20	\N	1	queued	\N
281474976711431	153	2026-12-29 07:04:48.340114+00	21	20	90	0	queued	\N
281474976711432	154	2026-12-29 07:04:48.340571+00	21	20	\N	1	running	\N
281474976711432	155	2026-12-29 07:04:48.340571+00	21	20	90	1	running	old
281474976711433	156	2026-12-29 07:04:48.341781+00	22	21	\N	1	queued	\N
281474976711433	157	2026-12-29 07:04:48.341781+00	22	21	92	0	queued	\N
281474976711433	158	2026-12-29 07:04:48.341781+00	22	21	93	0	queued	\N
281474976711433	159	2026-12-29 07:04:48.342349+00	22	22	\N	1	queued	\N
281474976711433	160	2026-12-29 07:04:48.342349+00	22	22	95	0	queued	\N
281474976711433	161	2026-12-29 07:04:48.342349+00	22	22	96	0	queued	\N
281474976711434	162	2026-12-29 07:04:48.342832+00	22	21	\N	1	running	\N
281474976711434	163	2026-12-29 07:04:48.342832+00	22	21	92	1	running	old
281474976711435	164	2026-12-29 07:04:48.34386+00	24	23	\N	1	queued	\N
281474976711435	165	2026-12-29 07:04:48.34386+00	24	23	100	0	blocked	\N
281474976711435	166	2026-12-29 07:04:48.34386+00	24	23	98	0	manual	\N
281474976711435	167	2026-12-29 07:04:48.34386+00	24	23	99	0	manual	\N
281474976711435	168	2026-12-29 07:04:48.343949+00	24	23	\N	1	manual	\N
281474976711436	169	2026-12-29 07:04:48.344746+00	25	24	\N	1	queued	\N
281474976711436	170	2026-12-29 07:04:48.344746+00	25	24	102	0	blocked	\N
281474976711436	171	2026-12-29 07:04:48.344746+00	25	24	103	0	blocked	\N
281474976711436	172	2026-12-29 07:04:48.344746+00	25	24	104	0	blocked	\N
281474976711436	173	2026-12-29 07:04:48.344746+00	25	24	105	0	blocked	\N
281474976711437	174	2026-12-29 07:04:48.34555+00	26	25	\N	1	queued	\N
281474976711437	175	2026-12-29 07:04:48.34555+00	26	25	107	0	queued	\N
281474976711437	176	2026-12-29 07:04:48.34555+00	26	25	108	0	queued	\N
281474976711437	177	2026-12-29 07:04:48.34555+00	26	25	109	0	queued	\N
281474976711437	178	2026-12-29 07:04:48.34555+00	26	25	110	0	queued	\N
281474976711438	179	2026-12-29 07:04:48.346047+00	26	25	\N	1	running	\N
281474976711438	180	2026-12-29 07:04:48.346047+00	26	25	107	1	running	old
281474976711439	181	2026-12-29 07:04:48.346969+00	27	26	\N	1	queued	\N
281474976711439	182	2026-12-29 07:04:48.346969+00	27	26	113	0	blocked	\N
281474976711439	183	2026-12-29 07:04:48.346969+00	27	26	112	0	queued	\N
281474976711440	184	2026-12-29 07:04:48.347367+00	27	26	\N	1	running	\N
281474976711440	185	2026-12-29 07:04:48.347367+00	27	26	112	1	running	old
281474976711440	186	2026-12-29 07:04:48.348038+00	27	26	112	1	retried	\N
281474976711440	187	2026-12-29 07:04:48.348038+00	27	26	112	1	queued	\N
281474976711440	188	2026-12-29 07:04:48.348162+00	27	26	112	2	running	old
281474976711440	189	2026-12-29 07:04:48.348758+00	27	26	112	2	failure	\N
281474976711440	190	2026-12-29 07:04:48.348758+00	27	26	113	0	skipped	a job of an earlier stage failed
281474976711440	191	2026-12-29 07:04:48.348758+00	27	26	\N	1	failure	\N
281474976711441	192	2026-12-29 07:04:48.35001+00	28	27	\N	1	queued	\N
281474976711441	193	2026-12-29 07:04:48.35001+00	28	27	116	0	blocked	\N
281474976711441	194	2026-12-29 07:04:48.35001+00	28	27	115	0	queued	\N
281474976711442	195	2026-12-29 07:04:48.350476+00	28	27	\N	1	running	\N
281474976711442	196	2026-12-29 07:04:48.350476+00	28	27	115	1	running	old
281474976711443	197	2026-12-29 07:04:48.352259+00	29	28	\N	1	queued	\N
281474976711443	198	2026-12-29 07:04:48.352259+00	29	28	119	0	blocked	\N
281474976711443	199	2026-12-29 07:04:48.352259+00	29	28	120	0	blocked	\N
281474976711443	200	2026-12-29 07:04:48.352259+00	29	28	118	0	queued	\N
281474976711444	201	2026-12-29 07:04:48.352761+00	29	28	\N	1	running	\N
281474976711444	202	2026-12-29 07:04:48.352761+00	29	28	118	1	running	old
281474976711445	203	2026-12-29 07:04:48.354109+00	30	29	\N	1	queued	\N
281474976711445	204	2026-12-29 07:04:48.354109+00	30	29	123	0	queued	\N
281474976711446	205	2026-12-29 07:04:48.354626+00	30	29	\N	1	running	\N
281474976711446	206	2026-12-29 07:04:48.354626+00	30	29	123	1	running	old
281474976711447	207	2026-12-29 07:04:48.355968+00	31	30	\N	1	queued	\N
281474976711447	208	2026-12-29 07:04:48.355968+00	31	30	126	0	queued	\N
281474976711447	209	2026-12-29 07:04:48.355968+00	31	30	127	0	queued	\N
281474976711447	210	2026-12-29 07:04:48.355968+00	31	30	128	0	queued	\N
281474976711448	211	2026-12-29 07:04:48.356466+00	31	30	\N	1	running	\N
281474976711448	212	2026-12-29 07:04:48.356466+00	31	30	126	1	running	old
281474976711449	213	2026-12-29 07:04:48.357577+00	32	31	\N	1	queued	\N
281474976711449	214	2026-12-29 07:04:48.357577+00	32	31	132	0	blocked	\N
281474976711449	215	2026-12-29 07:04:48.357577+00	32	31	131	0	queued	\N
281474976711450	216	2026-12-29 07:04:48.35808+00	32	31	\N	1	running	\N
281474976711450	217	2026-12-29 07:04:48.35808+00	32	31	131	1	running	old
281474976711450	219	2026-12-29 07:04:48.358988+00	32	31	131	1	success	\N
281474976711450	220	2026-12-29 07:04:48.358988+00	32	31	132	0	queued	\N
281474976711450	221	2026-12-29 07:04:48.358988+00	32	31	134	0	queued	\N
281474976711451	222	2026-12-29 07:04:48.360165+00	33	32	\N	1	queued	\N
281474976711451	223	2026-12-29 07:04:48.360165+00	33	32	138	0	blocked	\N
281474976711451	224	2026-12-29 07:04:48.360165+00	33	32	139	0	blocked	\N
281474976711451	225	2026-12-29 07:04:48.360165+00	33	32	137	0	queued	\N
281474976711452	226	2026-12-29 07:04:48.36064+00	33	32	\N	1	running	\N
281474976711452	227	2026-12-29 07:04:48.36064+00	33	32	137	1	running	old
281474976711452	229	2026-12-29 07:04:48.361438+00	33	32	137	1	success	\N
281474976711452	230	2026-12-29 07:04:48.361438+00	33	32	138	0	queued	\N
281474976711452	231	2026-12-29 07:04:48.361617+00	33	32	138	1	running	old
281474976711454	232	2026-12-29 07:04:48.364106+00	34	33	\N	1	queued	\N
281474976711454	233	2026-12-29 07:04:48.364106+00	34	33	143	0	queued	\N
281474976711455	234	2026-12-29 07:04:48.364812+00	34	33	\N	1	running	\N
281474976711455	235	2026-12-29 07:04:48.364812+00	34	33	143	1	running	old
281474976711455	236	2026-12-29 07:04:48.365317+00	34	33	143	1	success	\N
281474976711456	237	2026-12-29 07:04:48.366584+00	35	34	\N	1	queued	\N
281474976711456	238	2026-12-29 07:04:48.366584+00	35	34	147	0	blocked	\N
281474976711456	239	2026-12-29 07:04:48.366584+00	35	34	146	0	queued	\N
281474976711457	240	2026-12-29 07:04:48.367118+00	35	34	\N	1	running	\N
281474976711457	241	2026-12-29 07:04:48.367118+00	35	34	146	1	running	old
281474976711457	242	2026-12-29 07:04:48.367798+00	35	34	146	1	failure	\N
281474976711457	243	2026-12-29 07:04:48.367798+00	35	34	147	0	skipped	an earlier step failed
281474976711457	244	2026-12-29 07:04:48.367798+00	35	34	\N	1	failure	\N
281474976711459	245	2026-12-29 07:04:48.371934+00	36	35	\N	1	queued	\N
281474976711459	246	2026-12-29 07:04:48.371934+00	36	35	150	0	queued	\N
281474976711459	247	2026-12-29 07:04:48.371934+00	36	35	151	0	queued	\N
281474976711459	248	2026-12-29 07:04:48.371934+00	36	35	152	0	queued	\N
281474976711460	249	2026-12-29 07:04:48.372982+00	36	36	\N	1	queued	\N
281474976711460	250	2026-12-29 07:04:48.372982+00	36	36	154	0	queued	\N
281474976711460	251	2026-12-29 07:04:48.372982+00	36	36	155	0	queued	\N
281474976711461	252	2026-12-29 07:04:48.373889+00	36	35	\N	1	running	\N
281474976711461	253	2026-12-29 07:04:48.373889+00	36	35	150	1	running	old
281474976711461	254	2026-12-29 07:04:48.373889+00	36	35	151	1	running	old
281474976711462	255	2026-12-29 07:04:48.375153+00	37	37	\N	1	queued	\N
281474976711462	256	2026-12-29 07:04:48.375153+00	37	37	157	0	queued	\N
281474976711463	257	2026-12-29 07:04:48.376116+00	37	38	\N	1	queued	\N
281474976711463	258	2026-12-29 07:04:48.376116+00	37	38	160	0	queued	\N
281474976711464	259	2026-12-29 07:04:48.377735+00	42	39	\N	1	queued	\N
281474976711464	260	2026-12-29 07:04:48.377735+00	42	39	162	0	queued	\N
281474976711464	261	2026-12-29 07:04:48.377735+00	42	39	163	0	queued	\N
281474976711465	262	2026-12-29 07:04:48.378466+00	42	39	\N	1	running	\N
281474976711465	263	2026-12-29 07:04:48.378466+00	42	39	162	1	running	pool
\.


--
-- Data for Name: _former_names; Type: TABLE DATA; Schema: legwork; Owner: postgres
--

COPY legwork._former_names (run, job, until, key, name) FROM stdin;
6	29	49	test	test
6	30	50	broken	broken
15	66	100	bad	bad
31	132	218	2-plan	2-plan
32	138	228	2-indexer	2-indexer
\.


--
-- Data for Name: _held; Type: TABLE DATA; Schema: legwork; Owner: postgres
--

COPY legwork._held (run, job, lane, turn, node, mixed) FROM stdin;
4	13	-8427284835227807987	8	0	f
4	14	-8427284835227807987	9	0	f
4	20	-8427284835227807987	15	2	f
4	21	-8427284835227807987	16	2	f
4	17	-8945917333055202951	12	1	t
4	18	-8945917333055202951	13	1	t
6	33	-8427284835227807987	21	1	f
12	53	-8427284835227807987	17	0	f
30	127	-8427284835227807987	17	0	f
30	128	-8427284835227807987	18	0	f
\.


--
-- Data for Name: _horizons; Type: TABLE DATA; Schema: legwork; Owner: postgres
--

COPY legwork._horizons (serial, project, mark, id) FROM stdin;
1	1	281474976711398	5
\.


--
-- Data for Name: _jobs; Type: TABLE DATA; Schema: legwork; Owner: postgres
--

COPY legwork._jobs (id, run, lane, turn, leg, groups_asked, attempt, retries, bounces, played, cancel_requested, allowed_failure, node, policy, name, matrix, labels, data, flaw, call, status, wait, batch, placement, runner, token, reported, exit_code, outputs, error, reason, queued_at, started_at, finished_at) FROM stdin;
3	2	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":4,"open_nodes":4,"result":"skipped"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.285171+00	\N	\N
4	2	-8427284835227807987	1	1	0	0	0	0	f	f	f	0	{"timeout":36000,"timeout_cancels":true}	build	\N	{linux}	[0,1,[null,null]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.285173+00	\N	\N
5	2	-8427284835227807987	2	1	0	0	0	0	f	f	f	1	{"timeout":21600,"timeout_cancels":true,"allow":"failure"}	lint-fails	\N	{linux}	[0,1,[null,null]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.285175+00	\N	\N
6	2	-1405463056195467741	3	1	0	0	0	0	f	f	f	2	{"timeout":21600,"timeout_cancels":true}	ship ${{ inputs.target }} from ${{ needs.build.outputs.by }}	\N	{Linux,mac}	[0,1,[null,null]]	\N	\N	blocked	needs	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
7	2	-8427284835227807987	4	1	0	0	0	0	f	f	f	3	{"timeout":21600,"timeout_cancels":true}	report	\N	{linux}	[0,1,[null,null]]	\N	\N	blocked	needs	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
8	3	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":2,"open_nodes":2,"result":"skipped"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.291077+00	\N	\N
9	3	-8427284835227807987	5	1	0	0	0	0	f	f	f	0	{"timeout":21600,"timeout_cancels":true}	heard	\N	{linux}	[0,1,[null,null]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.291079+00	\N	\N
10	3	-8427284835227807987	6	1	0	0	0	0	f	f	f	1	{"timeout":21600,"timeout_cancels":true}	unheard	\N	{linux}	[0,1,[null,null]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.291081+00	\N	\N
11	4	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":3,"open_nodes":3,"result":"skipped"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.294334+00	\N	\N
12	4	-8427284835227807987	7	1	0	0	0	0	f	f	f	0	{"timeout":21600,"timeout_cancels":true}	same (1, x)	{"z":1,"a":"x"}	{linux}	[0,3,[null,1]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.294336+00	\N	\N
13	4	-8427284835227807987	8	2	0	0	0	0	f	f	f	0	{"timeout":21600,"timeout_cancels":true}	same (2, x)	{"z":2,"a":"x"}	{linux}	[1,3,[null,1]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.294338+00	\N	\N
14	4	-8427284835227807987	9	3	0	0	0	0	f	f	f	0	{"timeout":21600,"timeout_cancels":true}	same (3.5, true)	{"z":3.5,"extra":{"k":[null,true]}}	{linux}	[2,3,[null,1]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.29434+00	\N	\N
15	4	-8427284835227807987	10	1	0	0	0	0	f	f	f	1	{"timeout":21600,"timeout_cancels":true}	mixed (linux, 1)	{"os":"linux","n":1}	{linux}	[0,4,[null,2]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.294342+00	\N	\N
16	4	-8427284835227807987	11	2	0	0	0	0	f	f	f	1	{"timeout":21600,"timeout_cancels":true}	mixed (linux, 2)	{"os":"linux","n":2}	{linux}	[1,4,[null,2]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.294344+00	\N	\N
17	4	-8945917333055202951	12	3	0	0	0	0	f	f	f	1	{"timeout":21600,"timeout_cancels":true}	mixed (mac, 1)	{"os":"mac","n":1}	{mac}	[2,4,[null,2]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.294346+00	\N	\N
18	4	-8945917333055202951	13	4	0	0	0	0	f	f	f	1	{"timeout":21600,"timeout_cancels":true}	mixed (mac, 2)	{"os":"mac","n":2}	{mac}	[3,4,[null,2]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.294348+00	\N	\N
19	4	-8427284835227807987	14	1	0	0	0	0	f	f	f	2	{"timeout":21600,"timeout_cancels":true}	fast (ok)	{"leg":"ok"}	{linux}	[0,3,[null,1]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.29435+00	\N	\N
20	4	-8427284835227807987	15	2	0	0	0	0	f	f	f	2	{"timeout":21600,"timeout_cancels":true}	fast (fails)	{"leg":"fails"}	{linux}	[1,3,[null,1]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.294352+00	\N	\N
21	4	-8427284835227807987	16	3	0	0	0	0	f	f	f	2	{"timeout":21600,"timeout_cancels":true}	fast (never)	{"leg":"never"}	{linux}	[2,3,[null,1]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.294354+00	\N	\N
22	5	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":4,"open_nodes":4,"result":"skipped"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.299842+00	\N	\N
23	5	-8427284835227807987	15	1	0	0	0	0	f	f	f	0	{"timeout":21600,"timeout_cancels":true}	setup	\N	{linux}	[0,1,[null,null]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.299844+00	\N	\N
24	5	-2039914840885289963	16	1	0	0	0	0	f	f	f	1	{}	test	\N	{}		\N	\N	blocked	needs	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
25	5	-2039914840885289963	17	1	0	0	0	0	f	f	f	2	{}	broken	\N	{}		\N	\N	blocked	needs	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
26	5	-8427284835227807987	18	1	0	0	0	0	f	f	f	3	{"timeout":21600,"timeout_cancels":true}	after	\N	{linux}	[0,1,[null,null]]	\N	\N	blocked	needs	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
31	6	-8427284835227807987	18	1	0	0	0	0	f	f	f	3	{"timeout":21600,"timeout_cancels":true}	after	\N	{linux}	[0,1,[null,null]]	\N	\N	blocked	needs	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
29	6	-8427284835227807987	19	1	0	0	0	0	f	f	f	1	{"timeout":21600,"timeout_cancels":true}	test (7)	{"v":7}	{linux}	[0,3,[false,2]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.304118+00	\N	\N
30	6	-2039914840885289963	22	1	0	0	0	0	f	f	f	2	{}	broken	\N	{}		line 8, column 52: job "broken": strategy: the argument of fromJSON is not valid JSON: EOF while parsing a value at line 1 column 0; found ""	\N	failure	nothing	\N	\N	\N	\N	\N	\N	\N	line 8, column 52: job "broken": strategy: the argument of fromJSON is not valid JSON: EOF while parsing a value at line 1 column 0; found ""	\N	\N	\N	2026-12-29 07:04:48.304124+00
32	6	-8427284835227807987	20	2	0	0	0	0	f	f	f	1	{"timeout":21600,"timeout_cancels":true}	test (8)	{"v":8}	{linux}	[1,3,[false,2]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.30412+00	\N	\N
33	6	-8427284835227807987	21	3	0	0	0	0	f	f	f	1	{"timeout":21600,"timeout_cancels":true}	test (9)	{"v":9}	{linux}	[2,3,[false,2]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.304122+00	\N	\N
27	6	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":4,"open_nodes":2,"result":"failure"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.301995+00	\N	\N
28	6	-8427284835227807987	15	1	0	1	0	0	f	f	f	0	{"timeout":21600,"timeout_cancels":true}	setup	\N	{linux}	[0,1,[null,null]]	\N	\N	success	nothing	\N	\N	old	6.28.324e0f292f13202de9cee046b9f44538	success	0	{"list":"[7, 8, 9]"}	\N	\N	2026-12-29 07:04:48.301997+00	2026-12-29 07:04:48.303352+00	2026-12-29 07:04:48.304116+00
36	7	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":3,"open_nodes":3,"result":"skipped"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.308309+00	\N	\N
37	7	-2039914840885289963	15	1	0	0	0	0	f	f	f	0	{}	ci	\N	{}	[0,1,[null,null]]	\N	{"text":6,"first_node":3,"nodes":2,"open_nodes":2,"result":"skipped"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.308311+00	\N	\N
38	7	-8427284835227807987	16	1	0	0	0	0	f	f	f	3	{"timeout":21600,"timeout_cancels":true}	ci / one of 3	\N	{linux}	[0,1,[null,null]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.308313+00	\N	\N
39	7	-8427284835227807987	17	1	0	0	0	0	f	f	f	4	{"timeout":21600,"timeout_cancels":true}	ci / two	\N	{linux}	[0,1,[null,null]]	\N	\N	blocked	needs	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
40	7	-2039914840885289963	18	1	0	0	0	0	f	f	f	1	{}	again	\N	{}		\N	\N	blocked	needs	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
41	7	-8427284835227807987	19	1	0	0	0	0	f	f	f	2	{"timeout":21600,"timeout_cancels":true}	last	\N	{linux}	[0,1,[null,null]]	\N	\N	blocked	needs	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
42	8	0	0	1	1	0	0	0	f	f	f	\N	{"concurrency":[{"group":"main","cancel_holder":false,"queue":"newest"}]}		\N	{}		\N	{"text":2,"first_node":0,"nodes":1,"open_nodes":1,"result":"skipped"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.310541+00	\N	\N
43	8	-8427284835227807987	15	1	0	0	0	0	f	f	f	0	{"timeout":21600,"timeout_cancels":true}	a	\N	{linux}	[0,1,[null,null]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.310543+00	\N	\N
44	9	0	0	1	1	0	0	0	f	f	f	\N	{"concurrency":[{"group":"main","cancel_holder":false,"queue":"newest"}]}		\N	{}		\N	{"text":2,"first_node":0,"nodes":1,"open_nodes":1,"result":"skipped"}	queued	group	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.312993+00	\N	\N
45	9	-8427284835227807987	16	1	0	0	0	0	f	f	f	0	{"timeout":21600,"timeout_cancels":true}	a	\N	{linux}	[0,1,[null,null]]	\N	\N	blocked	needs	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
67	15	-8427284835227807987	17	1	0	0	0	0	f	f	f	2	{"timeout":21600,"timeout_cancels":true}	after	\N	{linux}	[0,1,[null,null]]	\N	\N	skipped	nothing	\N	\N	\N	\N	\N	\N	\N	\N	it needs "bad", which failed	\N	\N	2026-12-29 07:04:48.323648+00
46	10	0	0	1	1	0	0	0	f	f	f	\N	{"concurrency":[{"group":"main","cancel_holder":false,"queue":"newest"}]}		\N	{}		\N	{"text":2,"first_node":0,"nodes":1,"open_nodes":1,"result":"skipped"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.314744+00	\N	\N
47	10	-8427284835227807987	15	1	0	0	0	0	f	f	f	0	{"timeout":21600,"timeout_cancels":true}	a	\N	{linux}	[0,1,[null,null]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.314746+00	\N	\N
48	11	0	0	1	1	0	0	0	f	f	f	\N	{"concurrency":[{"group":"main","cancel_holder":false,"queue":"newest"}]}		\N	{}		\N	{"text":2,"first_node":0,"nodes":1,"open_nodes":1,"result":"skipped"}	queued	group	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.315357+00	\N	\N
49	11	-8427284835227807987	16	1	0	0	0	0	f	f	f	0	{"timeout":21600,"timeout_cancels":true}	a	\N	{linux}	[0,1,[null,null]]	\N	\N	blocked	needs	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
50	12	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":2,"open_nodes":2,"result":"skipped"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.316107+00	\N	\N
51	12	-8427284835227807987	15	1	1	0	0	0	f	f	f	0	{"timeout":21600,"timeout_cancels":true,"concurrency":[{"group":"live","cancel_holder":false,"queue":{"up_to":100}}]}	deploy (1)	{"n":1}	{linux}	[0,3,[null,2]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.316109+00	\N	\N
52	12	-8427284835227807987	16	2	1	0	0	0	f	f	f	0	{"timeout":21600,"timeout_cancels":true,"concurrency":[{"group":"live","cancel_holder":false,"queue":{"up_to":100}}]}	deploy (2)	{"n":2}	{linux}	[1,3,[null,2]]	\N	\N	queued	group	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.316111+00	\N	\N
53	12	-8427284835227807987	17	3	0	0	0	0	f	f	f	0	{"timeout":21600,"timeout_cancels":true,"concurrency":[{"group":"live","cancel_holder":false,"queue":{"up_to":100}}]}	deploy (3)	{"n":3}	{linux}	[2,3,[null,2]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.316113+00	\N	\N
54	12	-8427284835227807987	18	1	0	0	0	0	f	f	f	1	{"timeout":21600,"timeout_cancels":true,"concurrency":[{"group":"live","cancel_holder":true,"queue":"newest"}]}	later	\N	{linux}	[0,1,[null,null]]	\N	\N	blocked	needs	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
55	13	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":2,"open_nodes":2,"result":"skipped"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.317492+00	\N	\N
56	13	-8427284835227807987	15	1	1	0	0	0	f	f	f	0	{"start":"approved","timeout":21600,"timeout_cancels":true,"concurrency":[{"group":"live","cancel_holder":false,"queue":"newest"}]}	deploy	\N	{linux}	[0,1,[null,null]]	\N	\N	manual	person	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.317493+00	\N	\N
57	13	-8427284835227807987	16	1	0	0	0	0	f	f	f	1	{"start":"approved","timeout":21600,"timeout_cancels":true}	next	\N	{linux}	[0,1,[null,null]]	\N	\N	blocked	needs	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
58	14	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":1,"open_nodes":1,"result":"skipped"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.318791+00	\N	\N
60	14	-8427284835227807987	16	2	0	0	0	0	f	f	f	0	{"timeout":21600,"timeout_cancels":true,"pack":{"size":3,"environment":null}}	test (2)	{"n":2}	{linux}	[1,5,[null,null]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.318795+00	\N	\N
61	14	-8427284835227807987	17	3	0	0	0	0	f	f	f	0	{"timeout":21600,"timeout_cancels":true,"pack":{"size":3,"environment":null}}	test (3)	{"n":3}	{linux}	[2,5,[null,null]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.318797+00	\N	\N
62	14	-8427284835227807987	18	4	0	0	0	0	f	f	f	0	{"timeout":21600,"timeout_cancels":true,"pack":{"size":3,"environment":null}}	test (4)	{"n":4}	{linux}	[3,5,[null,null]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.318799+00	\N	\N
63	14	-8427284835227807987	19	5	0	0	0	0	f	f	f	0	{"timeout":21600,"timeout_cancels":true,"pack":{"size":3,"environment":null}}	test (5)	{"n":5}	{linux}	[4,5,[null,null]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.318801+00	\N	\N
59	14	-8427284835227807987	15	1	0	1	0	0	f	f	f	0	{"timeout":21600,"timeout_cancels":true,"pack":{"size":3,"environment":null}}	test (1)	{"n":1}	{linux}	[0,5,[null,null]]	\N	\N	success	nothing	1	\N	old	14.59.5aab7a7285ad5ece964d4c97ed6499a0	success	0	\N	\N	\N	2026-12-29 07:04:48.318793+00	2026-12-29 07:04:48.319901+00	2026-12-29 07:04:48.320662+00
65	15	-8427284835227807987	15	1	0	1	0	0	f	f	f	0	{"timeout":21600,"timeout_cancels":true}	good	\N	{linux}	[0,1,[null,null]]	\N	\N	success	nothing	\N	\N	old	15.65.9002e02f79e2e9e0417e0411f466f8e0	success	0	{"kept":"yes"}	\N	\N	2026-12-29 07:04:48.321537+00	2026-12-29 07:04:48.322292+00	2026-12-29 07:04:48.322617+00
64	15	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":3,"open_nodes":0,"result":"failure"}	failure	nothing	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.321535+00	\N	2026-12-29 07:04:48.323649+00
66	15	-8427284835227807987	18	1	0	1	0	0	f	f	f	1	{"timeout":21600,"timeout_cancels":true}	bad	\N	{linux}	[0,1,[null,null]]	\N	\N	failure	nothing	\N	\N	old	15.66.544b75ffafe1ae8841374bbb85dfe775	failure	1	\N	\N	\N	2026-12-29 07:04:48.322619+00	2026-12-29 07:04:48.323355+00	2026-12-29 07:04:48.323647+00
69	16	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":4,"open_nodes":4,"result":"skipped"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.32774+00	\N	\N
70	16	-8427284835227807987	15	1	0	1	0	0	t	f	f	0	{"timeout":21600,"timeout_cancels":true}	setup	\N	{linux}	[0,1,[null,null]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.327742+00	\N	\N
71	16	-2039914840885289963	16	1	0	0	0	0	f	f	f	1	{}	test	\N	{}		\N	\N	blocked	needs	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
72	16	-2039914840885289963	17	1	0	0	0	0	f	f	f	2	{}	broken	\N	{}		\N	\N	blocked	needs	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
73	16	-8427284835227807987	18	1	0	1	0	0	f	f	f	3	{"timeout":21600,"timeout_cancels":true}	after	\N	{linux}	[0,1,[null,null]]	\N	\N	blocked	needs	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
76	17	-8427284835227807987	16	1	0	0	0	0	f	f	f	1	{"timeout":21600,"timeout_cancels":true}	tidy	\N	{linux}	[0,1,[null,null]]	\N	\N	blocked	needs	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
74	17	0	0	1	0	0	0	0	f	t	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":3,"open_nodes":3,"result":"skipped"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	its run was cancelled	2026-12-29 07:04:48.330046+00	\N	\N
75	17	-8427284835227807987	15	1	0	0	0	0	f	t	f	0	{"timeout":21600,"timeout_cancels":true,"cancel_timeout":3600}	long	\N	{linux}	[0,1,[null,null]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	its run was cancelled	2026-12-29 07:04:48.330048+00	\N	\N
77	17	-8427284835227807987	17	1	0	0	0	0	f	f	f	2	{"timeout":21600,"timeout_cancels":true}	never	\N	{linux}	[0,1,[null,null]]	\N	\N	cancelled	nothing	\N	\N	\N	\N	\N	\N	\N	\N	its run was cancelled	\N	\N	2026-12-29 07:04:48.331125+00
78	18	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":1,"open_nodes":1,"result":"skipped"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.33197+00	\N	\N
79	18	3240365300530632781	15	1	0	0	0	0	f	f	f	0	{"timeout":21600,"timeout_cancels":true}	a	\N	{nobody}	[0,1,[null,null]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.331972+00	\N	\N
80	19	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":10,"open_nodes":10,"result":"skipped"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.337933+00	\N	\N
81	19	-8427284835227807987	15	1	0	0	0	0	f	f	f	0	{"timeout":7200,"retry":{"max":1,"causes":[],"exit_codes":[3]},"shields_run":true}	build-fails	\N	{linux}	{"identity":{"name":"build-fails","node":null,"count":null},"dependencies":[]}	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.337935+00	\N	\N
82	19	-8427284835227807987	16	1	0	0	0	0	f	f	f	1	{"timeout":7200,"allow":{"exit_codes":[3]},"shields_run":true}	lint-fails	\N	{linux}	{"identity":{"name":"lint-fails","node":null,"count":null},"dependencies":[]}	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.337937+00	\N	\N
83	19	-8427284835227807987	17	1	0	0	0	0	f	f	f	2	{"timeout":7200,"shields_run":true}	test: [pg] 1/2	{"DB":"pg"}	{linux}	{"identity":{"name":"test: [pg] 1/2","node":[1,4],"count":[1,2]},"dependencies":[[0,27]]}	\N	\N	blocked	needs	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
84	19	-8427284835227807987	18	2	0	0	0	0	f	f	f	3	{"timeout":7200,"shields_run":true}	test: [pg] 2/2	{"DB":"pg"}	{linux}	{"identity":{"name":"test: [pg] 2/2","node":[2,4],"count":[2,2]},"dependencies":[[0,27]]}	\N	\N	blocked	needs	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
85	19	-8427284835227807987	19	3	0	0	0	0	f	f	f	4	{"timeout":7200,"shields_run":true}	test: [my] 1/2	{"DB":"my"}	{linux}	{"identity":{"name":"test: [my] 1/2","node":[3,4],"count":[1,2]},"dependencies":[[0,27]]}	\N	\N	blocked	needs	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
86	19	-8427284835227807987	20	4	0	0	0	0	f	f	f	5	{"timeout":7200,"shields_run":true}	test: [my] 2/2	{"DB":"my"}	{linux}	{"identity":{"name":"test: [my] 2/2","node":[4,4],"count":[2,2]},"dependencies":[[0,27]]}	\N	\N	blocked	needs	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
87	19	-8427284835227807987	21	1	0	0	0	0	f	f	f	6	{"timeout":7200,"shields_run":true}	verify	\N	{linux}	{"identity":{"name":"verify","node":null,"count":null},"dependencies":[[27,61]]}	\N	\N	blocked	needs	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
88	19	-8427284835227807987	22	1	0	0	0	0	f	f	f	7	{"timeout":7200,"shields_run":true}	rescue	\N	{linux}	{"identity":{"name":"rescue","node":null,"count":null},"dependencies":[[0,104]]}	\N	\N	blocked	needs	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
89	20	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":1,"open_nodes":1,"result":"skipped"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.339929+00	\N	\N
90	20	-2039914840885289963	15	1	0	0	0	0	f	f	f	0	{"timeout":3600,"retry":{"max":1,"causes":["runner_lost"],"exit_codes":[]},"shields_run":true}	a	\N	{}	{"identity":{"name":"a","node":null,"count":null},"dependencies":[]}	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.339931+00	\N	\N
91	21	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":2,"open_nodes":2,"result":"skipped"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.341502+00	\N	\N
92	21	-2039914840885289963	15	1	1	0	0	0	f	f	f	0	{"timeout":3600,"concurrency":[{"group":"live","cancel_holder":false,"queue":"unbounded"}],"shields_run":true}	deploy 1/2	\N	{}	{"identity":{"name":"deploy 1/2","node":[1,2],"count":null},"dependencies":[]}	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.341504+00	\N	\N
93	21	-2039914840885289963	16	2	1	0	0	0	f	f	f	1	{"timeout":3600,"concurrency":[{"group":"live","cancel_holder":false,"queue":"unbounded"}],"shields_run":true}	deploy 2/2	\N	{}	{"identity":{"name":"deploy 2/2","node":[2,2],"count":null},"dependencies":[]}	\N	\N	queued	group	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.341506+00	\N	\N
94	22	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":2,"open_nodes":2,"result":"skipped"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.342159+00	\N	\N
95	22	-2039914840885289963	17	1	1	0	0	0	f	f	f	0	{"timeout":3600,"concurrency":[{"group":"live","cancel_holder":false,"queue":"unbounded"}],"shields_run":true}	deploy 1/2	\N	{}	{"identity":{"name":"deploy 1/2","node":[1,2],"count":null},"dependencies":[]}	\N	\N	queued	group	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.342161+00	\N	\N
96	22	-2039914840885289963	18	2	1	0	0	0	f	f	f	1	{"timeout":3600,"concurrency":[{"group":"live","cancel_holder":false,"queue":"unbounded"}],"shields_run":true}	deploy 2/2	\N	{}	{"identity":{"name":"deploy 2/2","node":[2,2],"count":null},"dependencies":[]}	\N	\N	queued	group	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.342163+00	\N	\N
97	23	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":5,"open_nodes":3,"result":"skipped"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.343586+00	\N	\N
115	27	-2039914840885289963	17	1	0	0	0	0	f	f	f	0	{"timeout":3600,"interruptible":true}	a	\N	{}	{"identity":{"name":"a","node":null,"count":null},"dependencies":[]}	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.349721+00	\N	\N
98	23	-2039914840885289963	15	1	0	0	0	0	f	f	f	0	{"start":"optional","timeout":3600,"allow":"failure_or_cancel","shields_run":true}	optional	\N	{}	{"identity":{"name":"optional","node":null,"count":null},"dependencies":[]}	\N	\N	manual	optional	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.343587+00	\N	\N
99	23	-2039914840885289963	16	1	0	0	0	0	f	f	f	1	{"start":"played","timeout":3600,"shields_run":true}	gate	\N	{}	{"identity":{"name":"gate","node":null,"count":null},"dependencies":[[0,11]]}	\N	\N	manual	person	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.343588+00	\N	\N
100	23	-2039914840885289963	17	1	0	0	0	0	f	f	f	2	{"timeout":3600,"shields_run":true}	ship	\N	{}	{"identity":{"name":"ship","node":null,"count":null},"dependencies":[[0,18]]}	\N	\N	blocked	needs	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
101	24	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":4,"open_nodes":4,"result":"skipped"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.344515+00	\N	\N
102	24	-2039914840885289963	15	1	0	0	0	0	f	f	f	0	{"start":{"after":1},"timeout":3600,"shields_run":true}	due	\N	{}	{"identity":{"name":"due","node":null,"count":null},"dependencies":[]}	\N	\N	blocked	delay	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.344516+00	\N	\N
103	24	-2039914840885289963	16	1	0	0	0	0	f	f	f	1	{"start":{"after":72000},"timeout":3600,"shields_run":true}	tomorrow	\N	{}	{"identity":{"name":"tomorrow","node":null,"count":null},"dependencies":[]}	\N	\N	blocked	delay	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.344517+00	\N	\N
104	24	-2039914840885289963	17	1	0	0	0	0	f	f	f	2	{"start":{"after":518400},"timeout":3600,"shields_run":true}	next-week	\N	{}	{"identity":{"name":"next-week","node":null,"count":null},"dependencies":[]}	\N	\N	blocked	delay	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.344518+00	\N	\N
105	24	-2039914840885289963	18	1	0	0	0	0	f	f	f	3	{"start":{"after":3600},"timeout":3600,"shields_run":true}	then	\N	{}	{"identity":{"name":"then","node":null,"count":null},"dependencies":[[0,6]]}	\N	\N	blocked	needs	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
106	25	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":4,"open_nodes":4,"result":"skipped"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.345277+00	\N	\N
107	25	-2039914840885289963	15	1	0	0	0	0	f	f	f	0	{"timeout":3600,"shields_run":true,"pack":{"size":3,"environment":null}}	test 1/4	\N	{}	{"identity":{"name":"test 1/4","node":[1,4],"count":null},"dependencies":[]}	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.345279+00	\N	\N
108	25	-2039914840885289963	16	2	0	0	0	0	f	f	f	1	{"timeout":3600,"shields_run":true,"pack":{"size":3,"environment":null}}	test 2/4	\N	{}	{"identity":{"name":"test 2/4","node":[2,4],"count":null},"dependencies":[]}	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.345281+00	\N	\N
109	25	-2039914840885289963	17	3	0	0	0	0	f	f	f	2	{"timeout":3600,"shields_run":true,"pack":{"size":3,"environment":null}}	test 3/4	\N	{}	{"identity":{"name":"test 3/4","node":[3,4],"count":null},"dependencies":[]}	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.345283+00	\N	\N
110	25	-2039914840885289963	18	4	0	0	0	0	f	f	f	3	{"timeout":3600,"shields_run":true,"pack":{"size":3,"environment":null}}	test 4/4	\N	{}	{"identity":{"name":"test 4/4","node":[4,4],"count":null},"dependencies":[]}	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.345285+00	\N	\N
111	26	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":3,"open_nodes":0,"result":"failure"}	failure	nothing	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.346776+00	\N	2026-12-29 07:04:48.348409+00
112	26	-2039914840885289963	17	1	0	2	1	0	f	f	f	0	{"timeout":3600,"retry":{"max":1,"causes":["reported","timed_out","runner_lost"],"exit_codes":[]},"shields_run":true}	bad	\N	{}	{"identity":{"name":"bad","node":null,"count":null},"dependencies":[]}	\N	\N	failure	nothing	\N	\N	old	26.112.97168cec0d8160410bbb2129c0ac1926	failure	1	\N	\N	\N	2026-12-29 07:04:48.347914+00	2026-12-29 07:04:48.348162+00	2026-12-29 07:04:48.348407+00
113	26	-2039914840885289963	18	1	0	0	0	0	f	f	f	1	{"timeout":3600,"shields_run":true}	after	\N	{}	{"identity":{"name":"after","node":null,"count":null},"dependencies":[[0,6]]}	\N	\N	skipped	nothing	\N	\N	\N	\N	\N	\N	\N	\N	a job of an earlier stage failed	\N	\N	2026-12-29 07:04:48.348408+00
114	27	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":3,"open_nodes":3,"result":"skipped"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.349719+00	\N	\N
116	27	-2039914840885289963	18	1	0	0	0	0	f	f	f	1	{"timeout":3600,"shields_run":true}	b	\N	{}	{"identity":{"name":"b","node":null,"count":null},"dependencies":[[0,4]]}	\N	\N	blocked	needs	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
117	28	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":3,"open_nodes":3,"result":"skipped"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.351735+00	\N	\N
118	28	-8427284835227807987	18	1	0	0	0	0	f	f	f	0	{"timeout":21600,"piece":{"step":1,"site":{"git_ref":"main","environment":null,"runs_on":["linux"]},"phase":"setup","joins":"any","workspaces":0,"cap":null,"rank":0}}	1-config_builder 1/1	\N	{linux}	{"step":1,"kind":"config_builder","ref":"main","environment":null,"runs_on":["linux"],"workspaces":[]}	\N	\N	queued	ticket	3	first: there is no batch to join	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.351738+00	\N	\N
119	28	-8427284835227807987	16	1	0	0	0	0	f	f	f	1	{}	2-plan	\N	{linux}		\N	\N	blocked	needs	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
120	28	-8427284835227807987	17	1	0	0	0	0	f	f	f	2	{}	3-apply	\N	{linux}		\N	\N	blocked	needs	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
122	29	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":1,"open_nodes":1,"result":"skipped"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.35375+00	\N	\N
123	29	-8427284835227807987	16	1	0	0	0	0	f	f	f	0	{"timeout":21600,"retry":{"max":1,"causes":["reported","timed_out","runner_lost"],"exit_codes":[]},"piece":{"step":1,"site":{"git_ref":"main","environment":null,"runs_on":["linux"]},"phase":"setup","joins":"any","workspaces":0,"cap":null,"rank":0}}	1-indexer 1/1	\N	{linux}	{"step":1,"kind":"indexer","ref":"main","environment":null,"runs_on":["linux"],"workspaces":[]}	\N	\N	queued	ticket	4	first: there is no batch to join	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.353753+00	\N	\N
125	30	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":1,"open_nodes":1,"result":"skipped"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.355586+00	\N	\N
126	30	-8427284835227807987	16	1	0	0	0	0	f	f	f	0	{"timeout":21600,"piece":{"step":1,"site":{"git_ref":"main","environment":null,"runs_on":["linux"]},"phase":"layer","joins":"any","workspaces":2,"cap":2,"rank":0}}	1-plan 1/3	\N	{linux}	{"step":1,"kind":"plan","ref":"main","environment":null,"runs_on":["linux"],"workspaces":[{"dir":"a","name":"live"},{"dir":"b","name":"live"}]}	\N	\N	queued	ticket	5	first: there is no batch to join	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.355589+00	\N	\N
127	30	-8427284835227807987	17	2	0	0	0	0	f	f	f	0	{"timeout":21600,"piece":{"step":1,"site":{"git_ref":"main","environment":null,"runs_on":["linux"]},"phase":"layer","joins":"any","workspaces":2,"cap":2,"rank":1}}	1-plan 2/3	\N	{linux}	{"step":1,"kind":"plan","ref":"main","environment":null,"runs_on":["linux"],"workspaces":[{"dir":"c","name":"live"},{"dir":"d","name":"live"}]}	\N	\N	queued	ticket	6	cap: with it, every matching batch would pass max_workspaces_per_batch	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.355591+00	\N	\N
128	30	-8427284835227807987	18	3	0	0	0	0	f	f	f	0	{"timeout":21600,"piece":{"step":1,"site":{"git_ref":"main","environment":null,"runs_on":["linux"]},"phase":"layer","joins":"any","workspaces":1,"cap":2,"rank":2}}	1-plan 3/3	\N	{linux}	{"step":1,"kind":"plan","ref":"main","environment":null,"runs_on":["linux"],"workspaces":[{"dir":"e","name":"live"}]}	\N	\N	queued	ticket	7	cap: with it, every matching batch would pass max_workspaces_per_batch	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.355593+00	\N	\N
132	31	-8427284835227807987	18	1	0	0	0	0	f	f	f	1	{"timeout":21600,"piece":{"step":2,"site":{"git_ref":"main","environment":null,"runs_on":["linux"]},"phase":"layer","joins":"any","workspaces":2,"cap":2,"rank":0}}	2-plan 1/2	\N	{linux}	{"step":2,"kind":"plan","ref":"main","environment":null,"runs_on":["linux"],"workspaces":[{"dir":"a","name":"live"},{"dir":"b","name":"live"}]}	\N	\N	queued	ticket	8	joined: an earlier batch has the same ref, environment and runs_on, and room for it	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.358364+00	\N	\N
130	31	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":2,"open_nodes":1,"result":"success"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.357279+00	\N	\N
131	31	-8427284835227807987	17	1	0	1	0	0	f	f	f	0	{"timeout":21600,"piece":{"step":1,"site":{"git_ref":"main","environment":null,"runs_on":["linux"]},"phase":"setup","joins":"any","workspaces":0,"cap":2,"rank":0}}	1-indexer 1/1	\N	{linux}	{"step":1,"kind":"indexer","ref":"main","environment":null,"runs_on":["linux"],"workspaces":[]}	\N	\N	success	nothing	8	first: there is no batch to join	old	31.131.557837873207dfd9d48a4cb884b1a0de	success	0	\N	\N	\N	2026-12-29 07:04:48.357282+00	2026-12-29 07:04:48.35808+00	2026-12-29 07:04:48.358361+00
134	31	-8427284835227807987	19	2	0	0	0	0	f	f	f	1	{"timeout":21600,"piece":{"step":2,"site":{"git_ref":"main","environment":null,"runs_on":["linux"]},"phase":"layer","joins":"any","workspaces":1,"cap":2,"rank":1}}	2-plan 2/2	\N	{linux}	{"step":2,"kind":"plan","ref":"main","environment":null,"runs_on":["linux"],"workspaces":[{"dir":"c","name":"live"}]}	\N	\N	queued	ticket	9	cap: with it, every matching batch would pass max_workspaces_per_batch	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.358366+00	\N	\N
139	32	-8427284835227807987	17	1	0	0	0	0	f	f	f	2	{}	3-plan	\N	{linux}		\N	\N	blocked	needs	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N
138	32	-8427284835227807987	19	1	0	0	0	0	f	f	f	1	{"timeout":21600,"piece":{"step":2,"site":{"git_ref":"other","environment":null,"runs_on":["linux"]},"phase":"setup","joins":"any","workspaces":0,"cap":2,"rank":0}}	2-indexer 1/1	\N	{linux}	{"step":2,"kind":"indexer","ref":"other","environment":null,"runs_on":["linux"],"workspaces":[]}	\N	\N	queued	ticket	11	ref: no batch is on its ref	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.360956+00	\N	\N
136	32	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":3,"open_nodes":2,"result":"success"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.359867+00	\N	\N
137	32	-8427284835227807987	18	1	0	1	0	0	f	f	f	0	{"timeout":21600,"piece":{"step":1,"site":{"git_ref":"main","environment":null,"runs_on":["linux"]},"phase":"setup","joins":"any","workspaces":0,"cap":2,"rank":0}}	1-indexer 1/1	\N	{linux}	{"step":1,"kind":"indexer","ref":"main","environment":null,"runs_on":["linux"],"workspaces":[]}	\N	\N	success	nothing	10	first: there is no batch to join	old	32.137.acbea21c129082392c7d3f2e3f3aeab4	success	0	\N	\N	\N	2026-12-29 07:04:48.35987+00	2026-12-29 07:04:48.36064+00	2026-12-29 07:04:48.360953+00
142	33	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":1,"open_nodes":0,"result":"success"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.363808+00	\N	\N
143	33	-8427284835227807987	16	1	0	1	0	0	f	f	f	0	{"timeout":21600,"piece":{"step":1,"site":{"git_ref":"main","environment":null,"runs_on":["linux"]},"phase":"setup","joins":"any","workspaces":0,"cap":2,"rank":0}}	1-indexer 1/1	\N	{linux}	{"step":1,"kind":"indexer","ref":"main","environment":null,"runs_on":["linux"],"workspaces":[]}	\N	\N	success	nothing	12	first: there is no batch to join	old	33.143.e2558ce30d025e4b063cc5ce4c8c932e	success	0	\N	\N	\N	2026-12-29 07:04:48.363811+00	2026-12-29 07:04:48.364812+00	2026-12-29 07:04:48.36512+00
145	34	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":2,"open_nodes":0,"result":"failure"}	failure	nothing	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.366243+00	\N	2026-12-29 07:04:48.367429+00
146	34	-8427284835227807987	17	1	0	1	0	0	f	f	f	0	{"timeout":21600,"piece":{"step":1,"site":{"git_ref":"main","environment":null,"runs_on":["linux"]},"phase":"layer","joins":"never","workspaces":1,"cap":null,"rank":0}}	1-plan 1/1	\N	{linux}	{"step":1,"kind":"plan","ref":"main","environment":null,"runs_on":["linux"],"workspaces":[{"dir":"a","name":"live"}]}	\N	\N	failure	nothing	13	first: there is no batch to join	old	34.146.8a5e92772df786fe35940f50a78c9172	failure	1	\N	\N	\N	2026-12-29 07:04:48.366246+00	2026-12-29 07:04:48.367118+00	2026-12-29 07:04:48.367427+00
147	34	-8427284835227807987	16	1	0	0	0	0	f	f	f	1	{}	2-apply	\N	{linux}		\N	\N	skipped	nothing	\N	\N	\N	\N	\N	\N	\N	\N	an earlier step failed	\N	\N	2026-12-29 07:04:48.367428+00
149	35	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":1,"open_nodes":1,"result":"skipped"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.371442+00	\N	\N
150	35	-8427284835227807987	14.333333333333334	1	0	0	0	0	f	f	f	0	{"timeout":21600,"timeout_cancels":true}	a (1)	{"n":1}	{linux}	[0,3,[null,null]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.371444+00	\N	\N
151	35	-8427284835227807987	14.666666666666666	2	0	0	0	0	f	f	f	0	{"timeout":21600,"timeout_cancels":true}	a (2)	{"n":2}	{linux}	[1,3,[null,null]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.371446+00	\N	\N
152	35	-8427284835227807987	15	3	0	0	0	0	f	f	f	0	{"timeout":21600,"timeout_cancels":true}	a (3)	{"n":3}	{linux}	[2,3,[null,null]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.371448+00	\N	\N
153	36	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":2,"open_nodes":2,"result":"skipped"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.372655+00	\N	\N
154	36	-8427284835227807987	15.333333333333334	1	0	0	0	0	f	f	f	0	{"timeout":3600,"shields_run":true}	b 1/2	\N	{linux}	{"identity":{"name":"b 1/2","node":[1,2],"count":null},"dependencies":[]}	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.372657+00	\N	\N
155	36	-8427284835227807987	15.666666666666668	2	0	0	0	0	f	f	f	1	{"timeout":3600,"shields_run":true}	b 2/2	\N	{linux}	{"identity":{"name":"b 2/2","node":[2,2],"count":null},"dependencies":[]}	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.372659+00	\N	\N
156	37	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":1,"open_nodes":1,"result":"skipped"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.37481+00	\N	\N
157	37	-8427284835227807987	16	1	0	0	0	0	f	f	f	0	{"timeout":21600,"piece":{"step":1,"site":{"git_ref":"main","environment":null,"runs_on":["linux"]},"phase":"setup","joins":"any","workspaces":0,"cap":null,"rank":0}}	1-indexer 1/1	\N	{linux}	{"step":1,"kind":"indexer","ref":"main","environment":null,"runs_on":["linux"],"workspaces":[]}	\N	\N	queued	ticket	14	first: there is no batch to join	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.374813+00	\N	\N
159	38	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":1,"open_nodes":1,"result":"skipped"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.375858+00	\N	\N
160	38	-8427284835227807987	17	1	0	0	0	0	f	f	f	0	{"timeout":21600,"timeout_cancels":true}	urgent	\N	{linux}	[0,1,[null,null]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.37586+00	\N	\N
161	39	0	0	1	0	0	0	0	f	f	f	\N	{}		\N	{}		\N	{"text":2,"first_node":0,"nodes":2,"open_nodes":2,"result":"skipped"}	queued	scope	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.377458+00	\N	\N
162	39	-8427284835227807987	15	1	0	0	0	0	f	f	f	0	{"timeout":21600,"timeout_cancels":true}	a	\N	{linux}	[0,1,[null,null]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.37746+00	\N	\N
163	39	-8427284835227807987	16	1	0	0	0	0	f	f	f	1	{"timeout":21600,"timeout_cancels":true}	b	\N	{linux}	[0,1,[null,null]]	\N	\N	queued	ticket	\N	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.377462+00	\N	\N
\.


--
-- Data for Name: _keys; Type: TABLE DATA; Schema: legwork; Owner: postgres
--

COPY legwork._keys (hash, name, kind, labels, projects, created_at, revoked_at) FROM stdin;
\\x30bbfdcd27bad1e0c9c114c561a3db882d7188e8e0f0b523761438306e4c1612	pool	runner	{linux}	{keys}	2026-12-29 07:04:48.245552+00	\N
\\x0965491462ecc3e991302edff6b437e64bc9ca9478e799e20b32e6e2441a8496	forge	client	\N	{keys}	2026-12-29 07:04:48.24631+00	\N
\\xc6ac397adf295e4b5ba93778cccc34d19208a88384d780c9a3071dc61a50eea9	retired	client	\N	\N	2026-12-29 07:04:48.246468+00	2026-12-29 07:04:48.247192+00
\.


--
-- Data for Name: _lanes; Type: TABLE DATA; Schema: legwork; Owner: postgres
--

COPY legwork._lanes (lane, anchor, labels) FROM stdin;
-8427284835227807987	-8427284835227807987	{linux}
-1405463056195467741	-8945917333055202951	{linux,mac}
-8945917333055202951	-8945917333055202951	{mac}
-2039914840885289963	-2039914840885289963	{}
3240365300530632781	3240365300530632781	{nobody}
\.


--
-- Data for Name: _lines; Type: TABLE DATA; Schema: legwork; Owner: postgres
--

COPY legwork._lines (project, place, run, job, name) FROM stdin;
8	1	8	42	main
8	2	9	44	main
10	3	10	46	main
10	4	11	48	main
12	5	12	51	live
12	6	12	52	live
13	7	13	56	live
22	8	21	92	live
22	9	21	93	live
22	10	22	95	live
22	11	22	96	live
\.


--
-- Data for Name: _nodes; Type: TABLE DATA; Schema: legwork; Owner: postgres
--

COPY legwork._nodes (run, scope, id, scope_text, waits_left, open_legs, cap, active, held, skips_early, outlives_cancel, late, unexpanded, any_unsuccessful, any_failed, has_outputs, fail_fast, definition, phase, upstream, result, slots, key, waits_for, dependents, reads, outputs) FROM stdin;
2	3	0	2	0	1	0	0	0	f	f	f	f	f	f	f	t	3	open	\N	skipped	unlimited	build	{}	{2}	{}	\N
2	3	1	2	0	1	0	0	0	f	f	f	f	f	f	f	t	4	open	\N	skipped	unlimited	lint-fails	{}	{2}	{}	\N
2	3	2	2	2	1	0	0	0	f	f	t	t	f	f	f	t	5	blocked	\N	skipped	unlimited	ship	{0,1}	{3}	{0,1}	\N
2	3	3	2	1	1	0	0	0	f	t	f	f	f	f	f	t	6	blocked	\N	skipped	unlimited	report	{2}	{}	{2}	\N
3	8	0	2	0	1	0	0	0	f	f	f	f	f	f	f	t	3	open	\N	skipped	unlimited	heard	{}	{}	{}	\N
3	8	1	2	0	1	0	0	0	f	f	f	f	f	f	f	t	4	open	\N	skipped	unlimited	unheard	{}	{}	{}	\N
4	11	0	2	0	3	1	1	2	f	f	f	f	f	f	f	t	3	open	\N	skipped	pooled	same	{}	{}	{}	\N
4	11	2	2	0	3	1	1	2	f	f	f	f	f	f	f	t	5	open	\N	skipped	pooled	fast	{}	{}	{}	\N
4	11	1	2	0	4	2	2	0	f	f	f	f	f	f	f	t	4	open	\N	skipped	mixed	mixed	{}	{}	{}	\N
5	22	0	2	0	1	0	0	0	f	f	f	f	f	f	f	t	3	open	\N	skipped	unlimited	setup	{}	{1,2}	{}	\N
5	22	1	2	1	1	0	0	0	f	f	t	t	f	f	f	f	4	blocked	\N	skipped	unlimited	test	{0}	{3}	{0}	\N
5	22	2	2	1	1	0	0	0	f	f	t	t	f	f	f	f	5	blocked	\N	skipped	unlimited	broken	{0}	{}	{0}	\N
5	22	3	2	1	1	0	0	0	f	t	f	f	f	f	f	t	6	blocked	\N	skipped	unlimited	after	{1}	{}	{1}	\N
6	27	3	2	1	1	0	0	0	f	t	f	f	f	f	f	t	6	blocked	\N	skipped	unlimited	after	{1}	{}	{1}	\N
6	27	1	2	0	3	2	2	1	f	f	t	f	f	f	f	f	4	open	success	skipped	pooled	test	{0}	{3}	{0}	\N
6	27	2	2	0	0	0	0	0	f	f	t	f	f	f	f	f	5	ended	success	failure	unlimited	broken	{0}	{}	{0}	\N
6	27	0	2	0	0	0	0	0	f	f	f	f	f	f	t	t	3	ended	\N	success	unlimited	setup	{}	{1,2}	{}	{"list":"[7, 8, 9]"}
7	36	0	2	0	1	0	0	0	f	f	f	f	f	f	f	t	3	open	\N	skipped	unlimited	ci	{}	{1,2}	{}	\N
7	36	1	2	1	1	0	0	0	f	f	t	t	f	f	f	f	4	blocked	\N	skipped	unlimited	again	{0}	{2}	{0}	\N
7	36	2	2	2	1	0	0	0	f	f	f	f	f	f	f	t	5	blocked	\N	skipped	unlimited	last	{0,1}	{}	{0,1}	\N
7	37	3	6	0	1	0	0	0	f	f	f	f	f	f	f	t	7	open	\N	skipped	unlimited	ci/one	{}	{4}	{}	\N
7	37	4	6	1	1	0	0	0	f	f	f	f	f	f	f	t	8	blocked	\N	skipped	unlimited	ci/two	{3}	{}	{3}	\N
8	42	0	2	0	1	0	0	0	f	f	f	f	f	f	f	t	3	open	\N	skipped	unlimited	a	{}	{}	{}	\N
9	44	0	2	0	1	0	0	0	f	f	f	f	f	f	f	t	3	blocked	\N	skipped	unlimited	a	{}	{}	{}	\N
10	46	0	2	0	1	0	0	0	f	f	f	f	f	f	f	t	3	open	\N	skipped	unlimited	a	{}	{}	{}	\N
11	48	0	2	0	1	0	0	0	f	f	f	f	f	f	f	t	3	blocked	\N	skipped	unlimited	a	{}	{}	{}	\N
12	50	0	2	0	3	2	2	1	f	f	f	f	f	f	f	t	3	open	\N	skipped	pinned	deploy	{}	{1}	{}	\N
12	50	1	2	1	1	0	0	0	f	f	f	f	f	f	f	t	4	blocked	\N	skipped	unlimited	later	{0}	{}	{0}	\N
13	55	0	2	0	1	0	0	0	f	f	f	f	f	f	f	t	3	open	\N	skipped	unlimited	deploy	{}	{1}	{}	\N
13	55	1	2	1	1	0	0	0	f	f	f	f	f	f	f	t	4	blocked	\N	skipped	unlimited	next	{0}	{}	{0}	\N
14	58	0	2	0	4	0	0	0	f	f	f	f	f	f	f	t	3	open	\N	success	unlimited	test	{}	{}	{}	\N
15	64	0	2	0	0	0	0	0	f	f	f	f	f	f	t	t	3	ended	\N	success	unlimited	good	{}	{1}	{}	{"kept":"yes"}
15	64	1	2	0	0	0	0	0	f	f	t	f	f	f	f	t	4	ended	success	failure	unlimited	bad	{0}	{2}	{0}	\N
15	64	2	2	0	0	0	0	0	f	f	f	f	t	t	f	t	5	ended	failure	skipped	unlimited	after	{1}	{}	{1}	\N
16	69	0	2	0	1	0	0	0	f	f	f	f	f	f	f	t	3	open	\N	skipped	unlimited	setup	{}	{1,2}	{}	\N
16	69	1	2	1	1	0	0	0	f	f	t	t	f	f	f	f	4	blocked	\N	skipped	unlimited	test	{0}	{3}	{0}	\N
16	69	2	2	1	1	0	0	0	f	f	t	t	f	f	f	f	5	blocked	\N	skipped	unlimited	broken	{0}	{}	{0}	\N
16	69	3	2	1	1	0	0	0	f	t	f	f	f	f	f	t	6	blocked	\N	skipped	unlimited	after	{1}	{}	{1}	\N
17	74	0	2	0	1	0	0	0	f	f	f	f	f	f	f	t	3	open	\N	skipped	unlimited	long	{}	{1,2}	{}	\N
17	74	1	2	1	1	0	0	0	f	t	f	f	f	f	f	t	4	blocked	\N	skipped	unlimited	tidy	{0}	{}	{0}	\N
17	74	2	2	1	0	0	0	0	f	f	f	f	f	f	f	t	5	blocked	\N	cancelled	unlimited	never	{0}	{}	{0}	\N
18	78	0	2	0	1	0	0	0	f	f	f	f	f	f	f	t	3	open	\N	skipped	unlimited	a	{}	{}	{}	\N
19	80	0	2	0	1	0	0	0	f	f	f	f	f	f	f	f	3	open	\N	skipped	unlimited	build-fails	{}	{8}	{}	\N
19	80	1	2	0	1	0	0	0	f	f	f	f	f	f	f	f	4	open	\N	skipped	unlimited	lint-fails	{}	{8}	{}	\N
19	80	2	2	1	1	0	0	0	f	f	f	f	f	f	f	f	5	blocked	\N	skipped	unlimited	test	{8}	{6,9}	{}	\N
19	80	3	2	1	1	0	0	0	f	f	f	f	f	f	f	f	5	blocked	\N	skipped	unlimited	test	{8}	{6,9}	{}	\N
19	80	4	2	1	1	0	0	0	f	f	f	f	f	f	f	f	5	blocked	\N	skipped	unlimited	test	{8}	{9}	{}	\N
19	80	5	2	1	1	0	0	0	f	f	f	f	f	f	f	f	5	blocked	\N	skipped	unlimited	test	{8}	{9}	{}	\N
19	80	6	2	2	1	0	0	0	t	f	f	f	f	f	f	f	6	blocked	\N	skipped	unlimited	verify	{2,3}	{9}	{2,3}	\N
19	80	7	2	1	1	0	0	0	f	f	f	f	f	f	f	f	7	blocked	\N	skipped	unlimited	rescue	{9}	{}	{}	\N
19	80	8	2	2	0	0	0	0	f	f	f	f	f	f	f	f	\N	blocked	\N	skipped	unlimited		{0,1}	{2,3,4,5,9}	{}	\N
19	80	9	2	6	0	0	0	0	f	f	f	f	f	f	f	f	\N	blocked	\N	skipped	unlimited		{2,3,4,5,6,8}	{7}	{}	\N
20	89	0	2	0	1	0	0	0	f	f	f	f	f	f	f	f	3	open	\N	skipped	unlimited	a	{}	{}	{}	\N
21	91	0	2	0	1	0	0	0	f	f	f	f	f	f	f	f	3	open	\N	skipped	unlimited	deploy	{}	{}	{}	\N
21	91	1	2	0	1	0	0	0	f	f	f	f	f	f	f	f	3	open	\N	skipped	unlimited	deploy	{}	{}	{}	\N
22	94	0	2	0	1	0	0	0	f	f	f	f	f	f	f	f	3	open	\N	skipped	unlimited	deploy	{}	{}	{}	\N
22	94	1	2	0	1	0	0	0	f	f	f	f	f	f	f	f	3	open	\N	skipped	unlimited	deploy	{}	{}	{}	\N
23	97	0	2	0	0	0	0	0	f	f	f	f	f	f	f	f	3	ended	\N	skipped	unlimited	optional	{}	{3}	{}	\N
23	97	1	2	0	1	0	0	0	f	f	f	f	t	f	f	f	4	open	skipped	skipped	unlimited	gate	{3}	{4}	{}	\N
23	97	2	2	1	1	0	0	0	f	f	f	f	f	f	f	f	5	blocked	\N	skipped	unlimited	ship	{4}	{}	{}	\N
23	97	3	2	0	0	0	0	0	f	f	f	f	t	f	f	f	\N	ended	skipped	skipped	unlimited		{0}	{1,4}	{}	\N
23	97	4	2	1	0	0	0	0	f	f	f	f	t	f	f	f	\N	blocked	skipped	skipped	unlimited		{1,3}	{2}	{}	\N
24	101	0	2	0	1	0	0	0	f	f	f	f	f	f	f	f	3	open	\N	skipped	unlimited	due	{}	{3}	{}	\N
24	101	1	2	0	1	0	0	0	f	f	f	f	f	f	f	f	4	open	\N	skipped	unlimited	tomorrow	{}	{}	{}	\N
24	101	2	2	0	1	0	0	0	f	f	f	f	f	f	f	f	5	open	\N	skipped	unlimited	next-week	{}	{}	{}	\N
24	101	3	2	1	1	0	0	0	t	f	f	f	f	f	f	f	6	blocked	\N	skipped	unlimited	then	{0}	{}	{0}	\N
25	106	0	2	0	1	0	0	0	f	f	f	f	f	f	f	f	3	open	\N	skipped	unlimited	test	{}	{}	{}	\N
25	106	1	2	0	1	0	0	0	f	f	f	f	f	f	f	f	3	open	\N	skipped	unlimited	test	{}	{}	{}	\N
25	106	2	2	0	1	0	0	0	f	f	f	f	f	f	f	f	3	open	\N	skipped	unlimited	test	{}	{}	{}	\N
25	106	3	2	0	1	0	0	0	f	f	f	f	f	f	f	f	3	open	\N	skipped	unlimited	test	{}	{}	{}	\N
26	111	0	2	0	0	0	0	0	f	f	f	f	f	f	f	f	3	ended	\N	failure	unlimited	bad	{}	{2}	{}	\N
26	111	1	2	0	0	0	0	0	f	f	f	f	t	t	f	f	4	ended	failure	skipped	unlimited	after	{2}	{}	{}	\N
26	111	2	2	0	0	0	0	0	f	f	f	f	t	t	f	f	\N	ended	failure	failure	unlimited		{0}	{1}	{}	\N
27	114	0	2	0	1	0	0	0	f	f	f	f	f	f	f	f	3	open	\N	skipped	unlimited	a	{}	{2}	{}	\N
27	114	1	2	1	1	0	0	0	f	f	f	f	f	f	f	f	4	blocked	\N	skipped	unlimited	b	{2}	{}	{}	\N
27	114	2	2	1	0	0	0	0	f	f	f	f	f	f	f	f	\N	blocked	\N	skipped	unlimited		{0}	{1}	{}	\N
28	117	0	2	0	1	0	0	0	f	f	t	f	f	f	f	f	3	open	\N	skipped	unlimited	1-config_builder	{}	{1}	{}	\N
28	117	1	2	1	1	0	0	0	f	f	t	t	f	f	f	f	4	blocked	\N	skipped	unlimited	2-plan	{0}	{2}	{0}	\N
28	117	2	2	1	1	0	0	0	f	f	t	t	f	f	f	f	5	blocked	\N	skipped	unlimited	3-apply	{1}	{}	{0}	\N
29	122	0	2	0	1	0	0	0	f	f	t	f	f	f	f	f	3	open	\N	skipped	unlimited	1-indexer	{}	{}	{}	\N
30	125	0	2	0	3	1	1	2	f	f	t	f	f	f	f	f	3	open	\N	skipped	pooled	1-plan	{}	{}	{}	\N
31	130	0	2	0	0	0	0	0	f	f	t	f	f	f	f	f	3	ended	\N	success	unlimited	1-indexer	{}	{1}	{}	\N
31	130	1	2	0	2	0	0	0	f	f	t	f	f	f	f	f	4	open	success	skipped	unlimited	2-plan	{0}	{}	{}	\N
32	136	2	2	1	1	0	0	0	f	f	t	t	f	f	f	f	5	blocked	\N	skipped	unlimited	3-plan	{1}	{}	{}	\N
32	136	0	2	0	0	0	0	0	f	f	t	f	f	f	f	f	3	ended	\N	success	unlimited	1-indexer	{}	{1}	{}	\N
32	136	1	2	0	1	0	0	0	f	f	t	f	f	f	f	f	4	open	success	skipped	unlimited	2-indexer	{0}	{2}	{}	\N
33	142	0	2	0	0	0	0	0	f	f	t	f	f	f	f	f	3	ended	\N	success	unlimited	1-indexer	{}	{}	{}	\N
34	145	0	2	0	0	0	0	0	f	f	t	f	f	f	f	f	3	ended	\N	failure	unlimited	1-plan	{}	{1}	{}	\N
34	145	1	2	0	0	0	0	0	f	f	t	t	t	t	f	f	4	ended	failure	skipped	unlimited	2-apply	{0}	{}	{}	\N
35	149	0	2	0	3	0	0	0	f	f	f	f	f	f	f	t	3	open	\N	skipped	unlimited	a	{}	{}	{}	\N
36	153	0	2	0	1	0	0	0	f	f	f	f	f	f	f	f	3	open	\N	skipped	unlimited	b	{}	{}	{}	\N
36	153	1	2	0	1	0	0	0	f	f	f	f	f	f	f	f	3	open	\N	skipped	unlimited	b	{}	{}	{}	\N
37	156	0	2	0	1	0	0	0	f	f	t	f	f	f	f	f	3	open	\N	skipped	unlimited	1-indexer	{}	{}	{}	\N
38	159	0	2	0	1	0	0	0	f	f	f	f	f	f	f	t	3	open	\N	skipped	unlimited	urgent	{}	{}	{}	\N
39	161	0	2	0	1	0	0	0	f	f	f	f	f	f	f	t	3	open	\N	skipped	unlimited	a	{}	{}	{}	\N
39	161	1	2	0	1	0	0	0	f	f	f	f	f	f	f	t	4	open	\N	skipped	unlimited	b	{}	{}	{}	\N
\.


--
-- Data for Name: _past_attempts; Type: TABLE DATA; Schema: legwork; Owner: postgres
--

COPY legwork._past_attempts (run, job, run_attempt, attempt, key, name, matrix, status, batch, runner, token, reported, exit_code, outputs, error, started_at, finished_at) FROM stdin;
16	70	1	1	setup	setup	\N	failure	\N	old	16.70.c82e4c63d33091000fa5745a9da3808b	failure	1	\N	\N	2026-12-29 07:04:48.325956+00	2026-12-29 07:04:48.32629+00
16	72	1	0	broken	broken	\N	skipped	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.326292+00
16	71	1	0	test	test	\N	skipped	\N	\N	\N	\N	\N	\N	\N	\N	2026-12-29 07:04:48.326291+00
16	73	1	1	after	after	\N	success	\N	old	16.73.0be818282d0b6a47abbc989f8ac66266	success	0	\N	\N	2026-12-29 07:04:48.326919+00	2026-12-29 07:04:48.327166+00
26	112	1	1	bad	bad	\N	failure	\N	old	26.112.76b2cd12d5e9bdcb2c5eeb5ac83ba57c	failure	1	\N	\N	2026-12-29 07:04:48.347367+00	2026-12-29 07:04:48.347913+00
\.


--
-- Data for Name: _project_locks; Type: TABLE DATA; Schema: legwork; Owner: postgres
--

COPY legwork._project_locks (project) FROM stdin;
8
10
12
13
22
36
37
\.


--
-- Data for Name: _projects; Type: TABLE DATA; Schema: legwork; Owner: postgres
--

COPY legwork._projects (id, name, weight, capped) FROM stdin;
1	pruned	1	f
2	github leased	1	f
3	github lapsed	1	f
4	github throttled	1	f
5	github late matrix	1	f
6	github expanded matrix	1	f
7	github called	1	f
8	github group	1	f
10	github displaced	1	f
12	github job group	1	f
13	github manual	1	f
14	github batch	1	f
15	github failed	1	f
16	github rerunning	1	f
18	github cancelling	1	f
19	github unwanted	1	f
20	gitlab leased	1	f
21	gitlab lapsed	1	f
22	gitlab group	1	f
24	gitlab manual	1	f
25	gitlab delayed	1	f
26	gitlab batch	1	f
27	gitlab failed	1	f
28	gitlab superseded	1	f
29	steps leased	1	f
30	steps lapsed	1	f
31	steps throttled	1	f
32	steps reserved	1	f
33	steps lingering	1	f
34	steps unsealed	1	f
35	steps failed	1	f
36	capped	3	t
37	paused	1	t
42	keys	1	f
\.


--
-- Data for Name: _ready; Type: TABLE DATA; Schema: legwork; Owner: postgres
--

COPY legwork._ready (run, job, project, lane, turn, since, writer, node, rank, mixed, capped, guarded, parked) FROM stdin;
4	19	4	-8427284835227807987	14	2026-12-29 07:04:48.294831+00	749	2	-1	f	f	f	f
6	32	6	-8427284835227807987	20	2026-12-29 07:04:48.304848+00	754	1	-1	f	f	f	f
10	47	10	-8427284835227807987	15	2026-12-29 07:04:48.314795+00	759	0	-1	f	f	f	f
14	60	14	-8427284835227807987	16	2026-12-29 07:04:48.318806+00	763	0	-1	f	f	f	f
14	61	14	-8427284835227807987	17	2026-12-29 07:04:48.318806+00	763	0	-1	f	f	f	f
14	62	14	-8427284835227807987	18	2026-12-29 07:04:48.318807+00	763	0	-1	f	f	f	f
14	63	14	-8427284835227807987	19	2026-12-29 07:04:48.318807+00	763	0	-1	f	f	f	f
18	79	19	3240365300530632781	15	2026-12-29 07:04:48.331978+00	771	0	-1	f	f	f	f
25	108	26	-2039914840885289963	16	2026-12-29 07:04:48.345291+00	781	1	-1	f	f	f	f
25	109	26	-2039914840885289963	17	2026-12-29 07:04:48.345292+00	781	2	-1	f	f	f	f
25	110	26	-2039914840885289963	18	2026-12-29 07:04:48.345292+00	781	3	-1	f	f	f	f
31	132	32	0	18	2026-12-29 07:04:48.358605+00	794	1	-1	f	f	f	f
31	134	32	-8427284835227807987	19	2026-12-29 07:04:48.35863+00	794	1	-1	f	f	f	f
35	152	36	-8427284835227807987	15	2026-12-29 07:04:48.371465+00	803	0	-1	f	t	t	t
36	154	36	-8427284835227807987	15.333333333333334	2026-12-29 07:04:48.372666+00	804	0	-1	f	t	t	t
36	155	36	-8427284835227807987	15.666666666666668	2026-12-29 07:04:48.37273+00	804	1	-1	f	t	t	t
37	157	37	-8427284835227807987	16	2026-12-29 07:04:48.374923+00	806	0	-1	f	t	t	t
38	160	37	-8427284835227807987	17	2026-12-29 07:04:48.375866+00	807	0	-6	f	t	t	t
39	163	42	-8427284835227807987	16	2026-12-29 07:04:48.377504+00	808	1	-1	f	f	f	f
\.


--
-- Data for Name: _runs; Type: TABLE DATA; Schema: legwork; Owner: postgres
--

COPY legwork._runs (id, project, root, first_mark, mark, last_turn, turn_step, created_at, priority, attempt, next_node, next_text, jobs, output_bytes, shares, capped, sealed, has_manual, has_batches, forecast_fresh, started_at, finished_at, review_at, oldest_offer, status, project_name, dialect, rules, name, request, error, line) FROM stdin;
5	5	22	281474976711407	281474976711407	18	1	2026-12-29 07:04:48.299462+00	0	1	4	7	4	0	f	f	t	f	f	f	\N	\N	2026-12-30 07:04:48.29984+00	\N	queued	github late matrix	github	{"rerun_repeats_dependents":true,"rerun_limit":[50,2592000],"failure_outranks_cancel":false,"cancel_on_failure":false,"cancel_ends_wait":false,"with_no_work":"skipped","line":null,"queue_limit":86400,"approval_limit":2592000,"run_limit":3024000,"linger":0.0}	\N	first	\N	\N
2	2	3	281474976711400	281474976711400	4	1	2026-12-29 07:04:48.284092+00	0	1	4	7	4	0	f	f	t	f	f	f	\N	\N	2026-12-30 07:04:48.285169+00	\N	queued	github leased	github	{"rerun_repeats_dependents":true,"rerun_limit":[50,2592000],"failure_outranks_cancel":false,"cancel_on_failure":false,"cancel_ends_wait":false,"with_no_work":"skipped","line":null,"queue_limit":86400,"approval_limit":2592000,"run_limit":3024000,"linger":0.0}	CI for refs/heads/main	first	\N	\N
3	3	8	281474976711402	281474976711402	6	1	2026-12-29 07:04:48.290745+00	0	1	2	5	2	0	f	f	t	f	f	f	\N	\N	2026-12-30 07:04:48.291075+00	\N	queued	github lapsed	github	{"rerun_repeats_dependents":true,"rerun_limit":[50,2592000],"failure_outranks_cancel":false,"cancel_on_failure":false,"cancel_ends_wait":false,"with_no_work":"skipped","line":null,"queue_limit":86400,"approval_limit":2592000,"run_limit":3024000,"linger":0.0}	\N	first	\N	\N
4	4	11	281474976711405	281474976711405	16	1	2026-12-29 07:04:48.293906+00	0	1	3	6	10	0	f	f	t	f	f	f	\N	\N	2026-12-30 07:04:48.294332+00	\N	queued	github throttled	github	{"rerun_repeats_dependents":true,"rerun_limit":[50,2592000],"failure_outranks_cancel":false,"cancel_on_failure":false,"cancel_ends_wait":false,"with_no_work":"skipped","line":null,"queue_limit":86400,"approval_limit":2592000,"run_limit":3024000,"linger":0.0}	\N	first	\N	\N
6	6	27	281474976711409	281474976711410	22	1	2026-12-29 07:04:48.301655+00	0	1	4	7	6	20	f	f	t	f	f	f	2026-12-29 07:04:48.303352+00	\N	2026-12-30 07:04:48.301993+00	\N	queued	github expanded matrix	github	{"rerun_repeats_dependents":true,"rerun_limit":[50,2592000],"failure_outranks_cancel":false,"cancel_on_failure":false,"cancel_ends_wait":false,"with_no_work":"skipped","line":null,"queue_limit":86400,"approval_limit":2592000,"run_limit":3024000,"linger":0.0}	\N	first	\N	\N
7	7	36	281474976711411	281474976711411	19	1	2026-12-29 07:04:48.307969+00	0	1	5	9	5	0	f	f	t	f	f	f	\N	\N	2026-12-30 07:04:48.308307+00	\N	queued	github called	github	{"rerun_repeats_dependents":true,"rerun_limit":[50,2592000],"failure_outranks_cancel":false,"cancel_on_failure":false,"cancel_ends_wait":false,"with_no_work":"skipped","line":null,"queue_limit":86400,"approval_limit":2592000,"run_limit":3024000,"linger":0.0}	\N	first	\N	\N
8	8	42	281474976711413	281474976711413	15	1	2026-12-29 07:04:48.310249+00	0	1	1	4	1	0	t	f	t	f	f	f	\N	\N	2026-12-30 07:04:48.310539+00	\N	queued	github group	github	{"rerun_repeats_dependents":true,"rerun_limit":[50,2592000],"failure_outranks_cancel":false,"cancel_on_failure":false,"cancel_ends_wait":false,"with_no_work":"skipped","line":null,"queue_limit":86400,"approval_limit":2592000,"run_limit":3024000,"linger":0.0}	\N	holder	\N	\N
9	8	44	281474976711413	281474976711413	16	1	2026-12-29 07:04:48.312571+00	0	1	1	4	1	0	t	f	t	f	f	f	\N	\N	2026-12-30 07:04:48.312991+00	\N	queued	github group	github	{"rerun_repeats_dependents":true,"rerun_limit":[50,2592000],"failure_outranks_cancel":false,"cancel_on_failure":false,"cancel_ends_wait":false,"with_no_work":"skipped","line":null,"queue_limit":86400,"approval_limit":2592000,"run_limit":3024000,"linger":0.0}	\N	pending	\N	\N
10	10	46	281474976711415	281474976711415	15	1	2026-12-29 07:04:48.314548+00	0	1	1	4	1	0	t	f	t	f	f	f	\N	\N	2026-12-30 07:04:48.314742+00	\N	queued	github displaced	github	{"rerun_repeats_dependents":true,"rerun_limit":[50,2592000],"failure_outranks_cancel":false,"cancel_on_failure":false,"cancel_ends_wait":false,"with_no_work":"skipped","line":null,"queue_limit":86400,"approval_limit":2592000,"run_limit":3024000,"linger":0.0}	\N	holder	\N	\N
11	10	48	281474976711415	281474976711415	16	1	2026-12-29 07:04:48.315203+00	0	1	1	4	1	0	t	f	t	f	f	f	\N	\N	2026-12-30 07:04:48.315355+00	\N	queued	github displaced	github	{"rerun_repeats_dependents":true,"rerun_limit":[50,2592000],"failure_outranks_cancel":false,"cancel_on_failure":false,"cancel_ends_wait":false,"with_no_work":"skipped","line":null,"queue_limit":86400,"approval_limit":2592000,"run_limit":3024000,"linger":0.0}	\N	pending	\N	\N
12	12	50	281474976711416	281474976711416	18	1	2026-12-29 07:04:48.315955+00	0	1	2	5	4	0	t	f	t	f	f	f	\N	\N	2026-12-30 07:04:48.316105+00	\N	queued	github job group	github	{"rerun_repeats_dependents":true,"rerun_limit":[50,2592000],"failure_outranks_cancel":false,"cancel_on_failure":false,"cancel_ends_wait":false,"with_no_work":"skipped","line":null,"queue_limit":86400,"approval_limit":2592000,"run_limit":3024000,"linger":0.0}	\N	first	\N	\N
13	13	55	281474976711418	281474976711418	16	1	2026-12-29 07:04:48.317344+00	0	1	2	5	2	0	t	f	t	t	f	f	\N	\N	2026-12-30 07:04:48.31749+00	\N	manual	github manual	github	{"rerun_repeats_dependents":true,"rerun_limit":[50,2592000],"failure_outranks_cancel":false,"cancel_on_failure":false,"cancel_ends_wait":false,"with_no_work":"skipped","line":null,"queue_limit":86400,"approval_limit":2592000,"run_limit":3024000,"linger":0.0}	\N	first	\N	\N
15	15	64	281474976711421	281474976711422	18	1	2026-12-29 07:04:48.321327+00	0	1	3	6	3	14	f	f	t	f	f	f	2026-12-29 07:04:48.322292+00	2026-12-29 07:04:48.32365+00	\N	\N	failure	github failed	github	{"rerun_repeats_dependents":true,"rerun_limit":[50,2592000],"failure_outranks_cancel":false,"cancel_on_failure":false,"cancel_ends_wait":false,"with_no_work":"skipped","line":null,"queue_limit":86400,"approval_limit":2592000,"run_limit":3024000,"linger":0.0}	\N	first	\N	\N
14	14	58	281474976711419	281474976711420	19	1	2026-12-29 07:04:48.318576+00	0	1	1	4	5	0	f	f	t	f	t	f	2026-12-29 07:04:48.319901+00	\N	2026-12-29 08:04:48.320661+00	\N	queued	github batch	github	{"rerun_repeats_dependents":true,"rerun_limit":[50,2592000],"failure_outranks_cancel":false,"cancel_on_failure":false,"cancel_ends_wait":false,"with_no_work":"skipped","line":null,"queue_limit":86400,"approval_limit":2592000,"run_limit":3024000,"linger":0.0}	\N	first	\N	\N
16	16	69	281474976711423	281474976711424	18	1	2026-12-29 07:04:48.324667+00	0	2	4	7	4	0	f	f	t	f	f	f	\N	\N	2026-12-30 07:04:48.327738+00	\N	queued	github rerunning	github	{"rerun_repeats_dependents":true,"rerun_limit":[50,2592000],"failure_outranks_cancel":false,"cancel_on_failure":false,"cancel_ends_wait":false,"with_no_work":"skipped","line":null,"queue_limit":86400,"approval_limit":2592000,"run_limit":3024000,"linger":0.0}	\N	first	\N	\N
17	18	74	281474976711425	281474976711426	17	1	2026-12-29 07:04:48.329681+00	0	1	3	6	3	0	f	f	t	f	f	f	\N	\N	2026-12-30 07:04:48.330044+00	\N	queued	github cancelling	github	{"rerun_repeats_dependents":true,"rerun_limit":[50,2592000],"failure_outranks_cancel":false,"cancel_on_failure":false,"cancel_ends_wait":false,"with_no_work":"skipped","line":null,"queue_limit":86400,"approval_limit":2592000,"run_limit":3024000,"linger":0.0}	\N	first	\N	\N
18	19	78	281474976711427	281474976711427	15	1	2026-12-29 07:04:48.331715+00	0	1	1	4	1	0	f	f	t	f	f	f	\N	\N	2026-12-30 07:04:48.331968+00	\N	queued	github unwanted	github	{"rerun_repeats_dependents":true,"rerun_limit":[50,2592000],"failure_outranks_cancel":false,"cancel_on_failure":false,"cancel_ends_wait":false,"with_no_work":"skipped","line":null,"queue_limit":86400,"approval_limit":2592000,"run_limit":3024000,"linger":0.0}	\N	first	\N	\N
19	20	80	281474976711429	281474976711429	22	1	2026-12-29 07:04:48.337632+00	0	1	10	8	8	0	f	f	t	f	f	f	\N	\N	\N	\N	queued	gitlab leased	gitlab	{"rerun_repeats_dependents":false,"rerun_limit":null,"failure_outranks_cancel":true,"cancel_on_failure":false,"cancel_ends_wait":true,"with_no_work":"skipped","line":null,"queue_limit":null,"approval_limit":null,"run_limit":null,"linger":0.0}	\N	first	\N	\N
20	21	89	281474976711431	281474976711431	15	1	2026-12-29 07:04:48.339736+00	0	1	1	4	1	0	f	f	t	f	f	f	\N	\N	\N	\N	queued	gitlab lapsed	gitlab	{"rerun_repeats_dependents":false,"rerun_limit":null,"failure_outranks_cancel":true,"cancel_on_failure":false,"cancel_ends_wait":true,"with_no_work":"skipped","line":null,"queue_limit":null,"approval_limit":null,"run_limit":null,"linger":0.0}	\N	first	\N	\N
21	22	91	281474976711433	281474976711433	16	1	2026-12-29 07:04:48.341283+00	0	1	2	4	2	0	t	f	t	f	f	f	\N	\N	\N	\N	queued	gitlab group	gitlab	{"rerun_repeats_dependents":false,"rerun_limit":null,"failure_outranks_cancel":true,"cancel_on_failure":false,"cancel_ends_wait":true,"with_no_work":"skipped","line":null,"queue_limit":null,"approval_limit":null,"run_limit":null,"linger":0.0}	\N	holder	\N	\N
22	22	94	281474976711433	281474976711433	18	1	2026-12-29 07:04:48.342003+00	0	1	2	4	2	0	t	f	t	f	f	f	\N	\N	\N	\N	queued	gitlab group	gitlab	{"rerun_repeats_dependents":false,"rerun_limit":null,"failure_outranks_cancel":true,"cancel_on_failure":false,"cancel_ends_wait":true,"with_no_work":"skipped","line":null,"queue_limit":null,"approval_limit":null,"run_limit":null,"linger":0.0}	\N	pending	\N	\N
23	24	97	281474976711435	281474976711435	17	1	2026-12-29 07:04:48.34333+00	0	1	5	6	3	0	f	f	t	t	f	f	\N	\N	\N	\N	manual	gitlab manual	gitlab	{"rerun_repeats_dependents":false,"rerun_limit":null,"failure_outranks_cancel":true,"cancel_on_failure":false,"cancel_ends_wait":true,"with_no_work":"skipped","line":null,"queue_limit":null,"approval_limit":null,"run_limit":null,"linger":0.0}	\N	first	\N	\N
24	25	101	281474976711436	281474976711436	18	1	2026-12-29 07:04:48.344345+00	0	1	4	7	4	0	f	f	t	f	f	f	\N	\N	2026-12-29 07:04:49.344516+00	\N	queued	gitlab delayed	gitlab	{"rerun_repeats_dependents":false,"rerun_limit":null,"failure_outranks_cancel":true,"cancel_on_failure":false,"cancel_ends_wait":true,"with_no_work":"skipped","line":null,"queue_limit":null,"approval_limit":null,"run_limit":null,"linger":0.0}	\N	first	\N	\N
25	26	106	281474976711437	281474976711437	18	1	2026-12-29 07:04:48.34512+00	0	1	4	4	4	0	f	f	t	f	t	f	\N	\N	\N	\N	queued	gitlab batch	gitlab	{"rerun_repeats_dependents":false,"rerun_limit":null,"failure_outranks_cancel":true,"cancel_on_failure":false,"cancel_ends_wait":true,"with_no_work":"skipped","line":null,"queue_limit":null,"approval_limit":null,"run_limit":null,"linger":0.0}	\N	first	\N	\N
26	27	111	281474976711439	281474976711440	18	1	2026-12-29 07:04:48.346587+00	0	1	3	5	2	0	f	f	t	f	f	f	2026-12-29 07:04:48.347367+00	2026-12-29 07:04:48.34841+00	\N	\N	failure	gitlab failed	gitlab	{"rerun_repeats_dependents":false,"rerun_limit":null,"failure_outranks_cancel":true,"cancel_on_failure":false,"cancel_ends_wait":true,"with_no_work":"skipped","line":null,"queue_limit":null,"approval_limit":null,"run_limit":null,"linger":0.0}	\N	first	\N	\N
27	28	114	281474976711441	281474976711441	18	1	2026-12-29 07:04:48.349463+00	0	1	3	5	2	0	f	f	t	f	f	f	\N	\N	\N	\N	queued	gitlab superseded	gitlab	{"rerun_repeats_dependents":false,"rerun_limit":null,"failure_outranks_cancel":true,"cancel_on_failure":false,"cancel_ends_wait":true,"with_no_work":"skipped","line":{"name":"main","commit":"1","on_new_commit":"cancel_run"},"queue_limit":null,"approval_limit":null,"run_limit":null,"linger":0.0}	\N	first	\N	0d6e4079e36703ebd37c00722f5891d28b0e2811dc114b129215123adcce3605
28	29	117	281474976711443	281474976711443	18	1	2026-12-29 07:04:48.351519+00	0	1	3	6	3	0	f	f	t	f	t	f	\N	\N	\N	2026-12-29 07:04:48.351736+00	queued	steps leased	steps	{"rerun_repeats_dependents":true,"rerun_limit":null,"failure_outranks_cancel":false,"cancel_on_failure":false,"cancel_ends_wait":false,"with_no_work":"success","line":null,"queue_limit":null,"approval_limit":null,"run_limit":null,"linger":3600.0}	\N	first	\N	\N
29	30	122	281474976711445	281474976711445	16	1	2026-12-29 07:04:48.353551+00	0	1	1	4	1	0	f	f	t	f	t	f	\N	\N	\N	2026-12-29 07:04:48.353751+00	queued	steps lapsed	steps	{"rerun_repeats_dependents":true,"rerun_limit":null,"failure_outranks_cancel":false,"cancel_on_failure":false,"cancel_ends_wait":false,"with_no_work":"success","line":null,"queue_limit":null,"approval_limit":null,"run_limit":null,"linger":30.0}	\N	first	\N	\N
30	31	125	281474976711447	281474976711447	18	1	2026-12-29 07:04:48.355426+00	0	1	1	4	3	0	f	f	t	f	t	f	\N	\N	\N	2026-12-29 07:04:48.355587+00	queued	steps throttled	steps	{"rerun_repeats_dependents":true,"rerun_limit":null,"failure_outranks_cancel":false,"cancel_on_failure":false,"cancel_ends_wait":false,"with_no_work":"success","line":null,"queue_limit":null,"approval_limit":null,"run_limit":null,"linger":3600.0}	\N	first	\N	\N
31	32	130	281474976711449	281474976711450	19	1	2026-12-29 07:04:48.35712+00	0	1	2	5	3	0	f	f	t	f	t	f	2026-12-29 07:04:48.35808+00	\N	2026-12-29 08:04:48.35836+00	2026-12-29 07:04:48.35728+00	queued	steps reserved	steps	{"rerun_repeats_dependents":true,"rerun_limit":null,"failure_outranks_cancel":false,"cancel_on_failure":false,"cancel_ends_wait":false,"with_no_work":"success","line":null,"queue_limit":null,"approval_limit":null,"run_limit":null,"linger":3600.0}	\N	first	\N	\N
32	33	136	281474976711451	281474976711453	19	1	2026-12-29 07:04:48.35961+00	0	1	3	6	3	0	f	f	t	f	t	t	2026-12-29 07:04:48.36064+00	\N	2026-12-29 08:04:48.360952+00	2026-12-29 07:04:48.359868+00	queued	steps lingering	steps	{"rerun_repeats_dependents":true,"rerun_limit":null,"failure_outranks_cancel":false,"cancel_on_failure":false,"cancel_ends_wait":false,"with_no_work":"success","line":null,"queue_limit":null,"approval_limit":null,"run_limit":null,"linger":3600.0}	\N	first	\N	\N
33	34	142	281474976711454	281474976711455	16	1	2026-12-29 07:04:48.363594+00	0	1	1	4	1	0	f	f	f	f	t	f	2026-12-29 07:04:48.364812+00	\N	2026-12-29 08:04:48.365119+00	2026-12-29 07:04:48.363809+00	queued	steps unsealed	steps	{"rerun_repeats_dependents":true,"rerun_limit":null,"failure_outranks_cancel":false,"cancel_on_failure":false,"cancel_ends_wait":false,"with_no_work":"success","line":null,"queue_limit":null,"approval_limit":null,"run_limit":null,"linger":3600.0}	\N	first	\N	\N
34	35	145	281474976711456	281474976711457	17	1	2026-12-29 07:04:48.366006+00	0	1	2	5	2	0	f	f	t	f	t	f	2026-12-29 07:04:48.367118+00	2026-12-29 07:04:48.36743+00	\N	2026-12-29 07:04:48.366244+00	failure	steps failed	steps	{"rerun_repeats_dependents":true,"rerun_limit":null,"failure_outranks_cancel":false,"cancel_on_failure":false,"cancel_ends_wait":false,"with_no_work":"success","line":null,"queue_limit":null,"approval_limit":null,"run_limit":null,"linger":30.0}	\N	first	\N	\N
35	36	149	281474976711459	281474976711459	15	0.3333333333333333	2026-12-29 07:04:48.371138+00	0	1	1	4	3	0	f	t	t	f	f	f	\N	\N	2026-12-30 07:04:48.37144+00	\N	queued	capped	github	{"rerun_repeats_dependents":true,"rerun_limit":[50,2592000],"failure_outranks_cancel":false,"cancel_on_failure":false,"cancel_ends_wait":false,"with_no_work":"skipped","line":null,"queue_limit":86400,"approval_limit":2592000,"run_limit":3024000,"linger":0.0}	\N	github	\N	\N
36	36	153	281474976711460	281474976711460	15.666666666666668	0.3333333333333333	2026-12-29 07:04:48.372412+00	0	1	2	4	2	0	f	t	t	f	f	f	\N	\N	\N	\N	queued	capped	gitlab	{"rerun_repeats_dependents":false,"rerun_limit":null,"failure_outranks_cancel":true,"cancel_on_failure":false,"cancel_ends_wait":true,"with_no_work":"skipped","line":null,"queue_limit":null,"approval_limit":null,"run_limit":null,"linger":0.0}	\N	gitlab	\N	\N
37	37	156	281474976711462	281474976711462	16	1	2026-12-29 07:04:48.374553+00	0	1	1	4	1	0	f	t	t	f	t	f	\N	\N	\N	2026-12-29 07:04:48.374811+00	queued	paused	steps	{"rerun_repeats_dependents":true,"rerun_limit":null,"failure_outranks_cancel":false,"cancel_on_failure":false,"cancel_ends_wait":false,"with_no_work":"success","line":null,"queue_limit":null,"approval_limit":null,"run_limit":null,"linger":30.0}	\N	first	\N	\N
38	37	159	281474976711463	281474976711463	17	1	2026-12-29 07:04:48.375603+00	5	1	1	4	1	0	f	t	t	f	f	f	\N	\N	2026-12-30 07:04:48.375856+00	\N	queued	paused	github	{"rerun_repeats_dependents":true,"rerun_limit":[50,2592000],"failure_outranks_cancel":false,"cancel_on_failure":false,"cancel_ends_wait":false,"with_no_work":"skipped","line":null,"queue_limit":86400,"approval_limit":2592000,"run_limit":3024000,"linger":0.0}	\N	urgent	\N	\N
39	42	161	281474976711464	281474976711464	16	1	2026-12-29 07:04:48.377223+00	0	1	2	5	2	0	f	f	t	f	f	f	\N	\N	2026-12-30 07:04:48.377456+00	\N	queued	keys	github	{"rerun_repeats_dependents":true,"rerun_limit":[50,2592000],"failure_outranks_cancel":false,"cancel_on_failure":false,"cancel_ends_wait":false,"with_no_work":"skipped","line":null,"queue_limit":86400,"approval_limit":2592000,"run_limit":3024000,"linger":0.0}	\N	first	\N	\N
\.


--
-- Data for Name: _sightings; Type: TABLE DATA; Schema: legwork; Owner: postgres
--

COPY legwork._sightings (runner, labels, projects, seen_at) FROM stdin;
old	{linux,mac}	{capped}	2026-12-29 07:04:48.373836+00
pool	{linux}	{keys}	2026-12-29 07:04:48.37845+00
\.


--
-- Data for Name: _texts; Type: TABLE DATA; Schema: legwork; Owner: postgres
--

COPY legwork._texts (run, id, body) FROM stdin;
2	0	{"github":{"ref":"refs/heads/main"},"vars":{"SHIP":"yes"},"inputs":{"target":"é"}}
2	2	{"name":"CI","env":{"LEVEL":"top"}}\nnull\n[]\n{"name_prefix":"","files":[]}\nnull
2	3	[0,false]\n""\n[[6,20],[6,44],[6,56],[6,80]]\n{}\n{"runs-on":"linux","timeout-minutes":600,"steps":[{"run":"make"}],"outputs":{"by":"${{ steps.a.outputs.by }}"}}
2	4	[0,false]\n""\n[[7,25],[7,51]]\n{}\n{"runs-on":"linux","continue-on-error":true}
2	5	[2,false]\n"needs.build.outputs.by == 'build' && vars.SHIP == 'yes'"\n[[9,12],[10,9],[11,11],[12,14]]\n{}\n{"needs":["build","lint-fails"],"if":"needs.build.outputs.by == 'build' && vars.SHIP == 'yes'","name":"ship ${{ inputs.target }} from ${{ needs.build.outputs.by }}","runs-on":["Linux","mac"]}
2	6	[1,false]\n"failure()"\n[[13,19],[13,29],[13,49]]\n{}\n{"needs":"ship","if":"failure()","runs-on":"linux"}
3	0	{}
3	2	{}\nnull\n[]\n{"name_prefix":"","files":[]}\nnull
3	3	[0,false]\n""\n[[1,25]]\n{}\n{"runs-on":"linux"}
3	4	[0,false]\n""\n[[1,52]]\n{}\n{"runs-on":"linux"}
4	0	{}
4	2	{}\nnull\n[]\n{"name_prefix":"","files":[]}\nnull
4	3	[0,false]\n""\n[[3,36],[3,19]]\n{"strategy":{"max-parallel":1,"matrix":{"z":[1,2],"a":["x"],"include":[{"z":3.5,"extra":{"k":[null,true]}}]}}}\n{"runs-on":"linux"}
4	4	[0,false]\n""\n[[4,50],[4,20]]\n{"strategy":{"max-parallel":2,"matrix":{"os":["linux","mac"],"n":[1,2]}}}\n{"runs-on":"${{ matrix.os }}"}
4	5	[0,false]\n""\n[[5,36],[5,19]]\n{"strategy":{"max-parallel":1,"matrix":{"leg":["ok","fails","never"]}}}\n{"runs-on":"linux"}
5	0	{}
5	2	{}\nnull\n[]\n{"name_prefix":"","files":[]}\nnull
5	3	[0,false]\n""\n[[3,20]]\n{}\n{"runs-on":"linux"}
5	4	[1,false]\n""\n[[7,15],[5,12],[6,14]]\n{"strategy":{"fail-fast":false,"max-parallel":2,"matrix":{"v":"${{ fromJSON(needs.setup.outputs.list) }}"}}}\n{"needs":"setup","runs-on":"linux"}
5	5	[1,false]\n""\n[[8,52],[8,19],[8,35]]\n{"strategy":{"matrix":"${{ fromJSON(needs.setup.outputs.none) }}"}}\n{"needs":"setup","runs-on":"linux"}
5	6	[1,false]\n"always()"\n[[9,18],[9,28],[9,47]]\n{}\n{"needs":"test","if":"always()","runs-on":"linux"}
6	0	{}
6	2	{}\nnull\n[]\n{"name_prefix":"","files":[]}\nnull
6	3	[0,false]\n""\n[[3,20]]\n{}\n{"runs-on":"linux"}
6	4	[1,false]\n""\n[[7,15],[5,12],[6,14]]\n{"strategy":{"fail-fast":false,"max-parallel":2,"matrix":{"v":"${{ fromJSON(needs.setup.outputs.list) }}"}}}\n{"needs":"setup","runs-on":"linux"}
6	5	[1,false]\n""\n[[8,52],[8,19],[8,35]]\n{"strategy":{"matrix":"${{ fromJSON(needs.setup.outputs.none) }}"}}\n{"needs":"setup","runs-on":"linux"}
6	6	[1,false]\n"always()"\n[[9,18],[9,28],[9,47]]\n{}\n{"needs":"test","if":"always()","runs-on":"linux"}
7	0	{}
7	1	{".github/workflows/ci.yml":"\\non:\\n  workflow_call:\\n    inputs: {size: {type: number}, flag: {type: boolean, default: true}}\\n    outputs: {list: {value: '${{ jobs.two.outputs.list }}'}}\\njobs:\\n  one: {runs-on: linux, name: 'one of ${{ inputs.size }}'}\\n  two: {runs-on: linux, needs: one, if: inputs.flag}\\n"}
7	2	{}\nnull\n[]\n{"name_prefix":"","files":[]}\nnull
7	3	[0,false]\n""\n[[3,14],[3,48],[3,68]]\n{}\n{"uses":"./.github/workflows/ci.yml","with":{"size":3},"secrets":"inherit"}
7	4	[1,false]\n""\n[[7,15],[5,12],[6,11],[8,11]]\n{"strategy":{"max-parallel":1,"matrix":{"size":"${{ fromJSON(needs.ci.outputs.list) }}"}}}\n{"needs":"ci","uses":"./.github/workflows/ci.yml","with":{"size":"${{ matrix.size }}"}}
7	5	[2,false]\n""\n[[9,17],[9,39]]\n{}\n{"needs":["ci","again"],"runs-on":"linux"}
7	6	{}\n{"size":3,"flag":true}\n[{"uses":"./.github/workflows/ci.yml","secrets":"inherit"}]\n{"name_prefix":"ci / ","files":[".github/workflows/ci.yml"]}\n{"list":{"value":"${{ jobs.two.outputs.list }}"}}
7	7	[0,false]\n""\n[[7,18],[7,31]]\n{}\n{"runs-on":"linux","name":"one of ${{ inputs.size }}"}
7	8	[1,false]\n"inputs.flag"\n[[8,18],[8,32],[8,41]]\n{}\n{"runs-on":"linux","needs":"one","if":"inputs.flag"}
8	0	{}
8	2	{}\nnull\n[]\n{"name_prefix":"","files":[]}\nnull
8	3	[0,false]\n""\n[[1,41]]\n{}\n{"runs-on":"linux"}
9	0	{}
9	2	{}\nnull\n[]\n{"name_prefix":"","files":[]}\nnull
9	3	[0,false]\n""\n[[1,41]]\n{}\n{"runs-on":"linux"}
10	0	{}
10	2	{}\nnull\n[]\n{"name_prefix":"","files":[]}\nnull
10	3	[0,false]\n""\n[[1,41]]\n{}\n{"runs-on":"linux"}
11	0	{}
11	2	{}\nnull\n[]\n{"name_prefix":"","files":[]}\nnull
11	3	[0,false]\n""\n[[1,41]]\n{}\n{"runs-on":"linux"}
12	0	{}
12	2	{}\nnull\n[]\n{"name_prefix":"","files":[]}\nnull
12	3	[0,false]\n""\n[[3,78],[3,21],[3,41]]\n{"strategy":{"max-parallel":2,"matrix":{"n":[1,2,3]}}}\n{"runs-on":"linux","concurrency":{"group":"live","queue":"max"}}
12	4	[1,false]\n""\n[[4,20],[4,34],[4,55]]\n{}\n{"runs-on":"linux","needs":"deploy","concurrency":{"group":"live","cancel-in-progress":true}}
13	0	{"protected_environments":["production"]}
13	2	{}\nnull\n[]\n{"name_prefix":"","files":[]}\nnull
13	3	[0,false]\n""\n[[3,21],[3,41],[3,66]]\n{}\n{"runs-on":"linux","environment":"production","concurrency":"live"}
13	4	[1,false]\n""\n[[4,19],[4,39],[4,94]]\n{}\n{"runs-on":"linux","environment":{"name":"production","url":"https://example.com"},"needs":"deploy"}
14	0	{"pack":{"test":3}}
14	2	{}\nnull\n[]\n{"name_prefix":"","files":[]}\nnull
14	3	[0,false]\n""\n[[1,41],[1,24]]\n{"strategy":{"matrix":{"n":[1,2,3,4,5]}}}\n{"runs-on":"linux"}
15	0	{"github":{"run_attempt":"1"}}
15	2	{}\nnull\n[]\n{"name_prefix":"","files":[]}\nnull
15	3	[0,false]\n""\n[[3,19]]\n{}\n{"runs-on":"linux"}
15	4	[1,true]\n""\n[[4,18],[4,81]]\n{}\n{"runs-on":"${{ github.run_attempt == '1' && 'linux' || 'mac' }}","needs":"good"}
15	5	[1,false]\n""\n[[5,20],[5,34]]\n{}\n{"runs-on":"linux","needs":"bad"}
16	2	{}\nnull\n[]\n{"name_prefix":"","files":[]}\nnull
16	3	[0,false]\n""\n[[3,20]]\n{}\n{"runs-on":"linux"}
16	4	[1,false]\n""\n[[7,15],[5,12],[6,14]]\n{"strategy":{"fail-fast":false,"max-parallel":2,"matrix":{"v":"${{ fromJSON(needs.setup.outputs.list) }}"}}}\n{"needs":"setup","runs-on":"linux"}
16	5	[1,false]\n""\n[[8,52],[8,19],[8,35]]\n{"strategy":{"matrix":"${{ fromJSON(needs.setup.outputs.none) }}"}}\n{"needs":"setup","runs-on":"linux"}
16	6	[1,false]\n"always()"\n[[9,18],[9,28],[9,47]]\n{}\n{"needs":"test","if":"always()","runs-on":"linux"}
16	0	{"github":{"run_attempt":"2"}}
17	0	{}
17	2	{}\nnull\n[]\n{"name_prefix":"","files":[]}\nnull
17	3	[0,false]\n""\n[[3,19],[3,50]]\n{}\n{"runs-on":"linux","cancel-timeout-minutes":60}
17	4	[1,false]\n"cancelled()"\n[[4,19],[4,33],[4,43]]\n{}\n{"runs-on":"linux","needs":"long","if":"cancelled()"}
17	5	[1,false]\n""\n[[5,20],[5,34]]\n{}\n{"runs-on":"linux","needs":"long"}
18	0	{}
18	2	{}\nnull\n[]\n{"name_prefix":"","files":[]}\nnull
18	3	[0,false]\n""\n[[1,21]]\n{}\n{"runs-on":"nobody"}
19	0	{"variables":{"GIVEN":"b"}}
19	2	{}\n{"TOP":{"value":"a"},"RAW":{"value":"$TOP","raw":true}}\n"build-fails","lint-fails","test: [pg] 1/2","test: [pg] 2/2","test: [my] 1/2","test: [my] 2/2","verify","rescue",
19	3	{"when":"on_success","has_needs":false,"stage":"build","environment":null,"inherit":"All","variables":{},"rule_variables":{}}\n{"script":"make","tags":["linux"],"timeout":"2h","stage":"build","retry":{"max":1,"exit_codes":[3]}}
19	4	{"when":"on_success","has_needs":false,"stage":"build","environment":null,"inherit":"All","variables":{},"rule_variables":{}}\n{"script":"make","tags":["linux"],"timeout":"2h","stage":"build","allow_failure":{"exit_codes":[3]}}
19	5	{"when":"on_success","has_needs":false,"stage":"test","environment":null,"inherit":"All","variables":{},"rule_variables":{}}\n{"script":"make","tags":["linux"],"timeout":"2h","parallel":{"matrix":[{"DB":["pg","my"]}],"count":2}}
19	6	{"when":"on_success","has_needs":true,"stage":"deploy","environment":"live","inherit":"All","variables":{},"rule_variables":{}}\n{"script":"make","tags":["linux"],"timeout":"2h","stage":"deploy","needs":["test: [pg]"],"environment":"live"}
19	7	{"when":"on_failure","has_needs":false,"stage":".post","environment":null,"inherit":"All","variables":{},"rule_variables":{}}\n{"script":"make","tags":["linux"],"timeout":"2h","stage":".post","when":"on_failure"}
20	0	{}
20	2	{}\n{}\n"a",
20	3	{"when":"on_success","has_needs":false,"stage":"test","environment":null,"inherit":"All","variables":{},"rule_variables":{}}\n{"script":"make","retry":{"max":1,"when":"runner_system_failure"}}
21	0	{}
21	2	{}\n{}\n"deploy 1/2","deploy 2/2",
21	3	{"when":"on_success","has_needs":false,"stage":"test","environment":null,"inherit":"All","variables":{},"rule_variables":{}}\n{"script":"make","resource_group":"live","parallel":2}
22	0	{}
22	2	{}\n{}\n"deploy 1/2","deploy 2/2",
22	3	{"when":"on_success","has_needs":false,"stage":"test","environment":null,"inherit":"All","variables":{},"rule_variables":{}}\n{"script":"make","resource_group":"live","parallel":2}
23	0	{}
23	2	{}\n{}\n"optional","gate","ship",
23	3	{"when":"manual","has_needs":false,"stage":"build","environment":null,"inherit":"All","variables":{},"rule_variables":{}}\n{"stage":"build","script":"make","when":"manual"}
23	4	{"when":"manual","has_needs":false,"stage":"test","environment":null,"inherit":"All","variables":{},"rule_variables":{}}\n{"stage":"test","script":"make","when":"manual","allow_failure":false}
23	5	{"when":"on_success","has_needs":false,"stage":"deploy","environment":null,"inherit":"All","variables":{},"rule_variables":{}}\n{"stage":"deploy","script":"make"}
24	0	{}
24	2	{}\n{}\n"due","tomorrow","next-week","then",
24	3	{"when":{"delayed":1},"has_needs":false,"stage":"test","environment":null,"inherit":"All","variables":{},"rule_variables":{}}\n{"script":"make","when":"delayed","start_in":"1 second"}
24	4	{"when":{"delayed":72000},"has_needs":false,"stage":"test","environment":null,"inherit":"All","variables":{},"rule_variables":{}}\n{"script":"make","when":"delayed","start_in":"20 hours"}
24	5	{"when":{"delayed":518400},"has_needs":false,"stage":"test","environment":null,"inherit":"All","variables":{},"rule_variables":{}}\n{"script":"make","when":"delayed","start_in":"6 days"}
24	6	{"when":{"delayed":3600},"has_needs":true,"stage":"deploy","environment":null,"inherit":"All","variables":{},"rule_variables":{}}\n{"stage":"deploy","script":"make","needs":["due"],"when":"delayed","start_in":"1 hour"}
25	0	{"pack":{"test":3}}
25	2	{}\n{}\n"test 1/4","test 2/4","test 3/4","test 4/4",
25	3	{"when":"on_success","has_needs":false,"stage":"test","environment":null,"inherit":"All","variables":{},"rule_variables":{}}\n{"script":"make","parallel":4}
26	0	{}
26	2	{}\n{}\n"bad","after",
26	3	{"when":"on_success","has_needs":false,"stage":"build","environment":null,"inherit":"All","variables":{},"rule_variables":{}}\n{"stage":"build","script":"make","retry":1}
26	4	{"when":"on_success","has_needs":false,"stage":"test","environment":null,"inherit":"All","variables":{},"rule_variables":{}}\n{"script":"make"}
27	0	{"variables":{"CI_COMMIT_REF_NAME":"main","CI_COMMIT_SHA":"1"}}
27	2	{}\n{}\n"a","b",
27	3	{"when":"on_success","has_needs":false,"stage":"test","environment":null,"inherit":"All","variables":{},"rule_variables":{}}\n{"script":"make","interruptible":true}
27	4	{"when":"on_success","has_needs":false,"stage":"deploy","environment":null,"inherit":"All","variables":{},"rule_variables":{}}\n{"stage":"deploy","script":"make"}
28	0	{}
28	2	{"own":{"enabled":null,"max_workspaces":null},"generated":{"enabled":null,"max_workspaces":null},"merge":"all","linger":3600.0,"max_concurrent_batches":null}
28	3	{"number":1,"step":{"ref": "main", "kind": "config_builder", "runs_on": ["linux"]}}
28	4	{"number":2,"step":{"ref": "main", "kind": "plan", "runs_on": ["linux"], "workspaces": [{"dir": "a", "name": "live"}, {"dir": "b", "name": "live"}, {"dir": "c", "name": "live"}, {"dir": "d", "name": "live"}]}}
28	5	{"number":3,"step":{"ref": "main", "kind": "apply", "runs_on": ["linux"], "workspaces": [{"dir": "a", "name": "live"}]}}
29	0	{}
29	2	{"own":{"enabled":null,"max_workspaces":null},"generated":{"enabled":null,"max_workspaces":null},"merge":"setup","linger":null,"max_concurrent_batches":null}
29	3	{"number":1,"step":{"ref": "main", "kind": "indexer", "retry": 1, "runs_on": ["linux"]}}
30	0	{}
30	2	{"own":{"enabled":true,"max_workspaces":2},"generated":{"enabled":null,"max_workspaces":null},"merge":"setup_and_plan","linger":3600.0,"max_concurrent_batches":1}
30	3	{"number":1,"step":{"ref": "main", "kind": "plan", "runs_on": ["linux"], "workspaces": [{"dir": "a", "name": "live"}, {"dir": "b", "name": "live"}, {"dir": "c", "name": "live"}, {"dir": "d", "name": "live"}, {"dir": "e", "name": "live"}]}}
31	0	{}
31	2	{"own":{"enabled":true,"max_workspaces":2},"generated":{"enabled":null,"max_workspaces":null},"merge":"setup_and_plan","linger":3600.0,"max_concurrent_batches":null}
31	3	{"number":1,"step":{"ref": "main", "kind": "indexer", "runs_on": ["linux"]}}
31	4	{"number":2,"step":{"ref": "main", "kind": "plan", "runs_on": ["linux"], "workspaces": [{"dir": "a", "name": "live"}, {"dir": "b", "name": "live"}, {"dir": "c", "name": "live"}]}}
32	0	{}
32	2	{"own":{"enabled":true,"max_workspaces":2},"generated":{"enabled":null,"max_workspaces":null},"merge":"setup_and_plan","linger":3600.0,"max_concurrent_batches":null}
32	3	{"number":1,"step":{"ref": "main", "kind": "indexer", "runs_on": ["linux"]}}
32	4	{"number":2,"step":{"ref": "other", "kind": "indexer", "runs_on": ["linux"]}}
32	5	{"number":3,"step":{"ref": "main", "kind": "plan", "runs_on": ["linux"], "workspaces": [{"dir": "a", "name": "live"}]}}
32	-3	[]
33	0	{}
33	2	{"own":{"enabled":true,"max_workspaces":2},"generated":{"enabled":null,"max_workspaces":null},"merge":"setup_and_plan","linger":3600.0,"max_concurrent_batches":null}
33	3	{"number":1,"step":{"ref": "main", "kind": "indexer", "runs_on": ["linux"]}}
34	0	{}
34	2	{"own":{"enabled":null,"max_workspaces":null},"generated":{"enabled":null,"max_workspaces":null},"merge":"setup","linger":null,"max_concurrent_batches":null}
34	3	{"number":1,"step":{"ref": "main", "kind": "plan", "runs_on": ["linux"], "workspaces": [{"dir": "a", "name": "live"}]}}
34	4	{"number":2,"step":{"ref": "main", "kind": "apply", "runs_on": ["linux"], "workspaces": [{"dir": "a", "name": "live"}]}}
35	0	{}
35	2	{}\nnull\n[]\n{"name_prefix":"","files":[]}\nnull
35	3	[0,false]\n""\n[[1,38],[1,21]]\n{"strategy":{"matrix":{"n":[1,2,3]}}}\n{"runs-on":"linux"}
36	0	{}
36	2	{}\n{}\n"b 1/2","b 2/2",
36	3	{"when":"on_success","has_needs":false,"stage":"test","environment":null,"inherit":"All","variables":{},"rule_variables":{}}\n{"script":"make","tags":["linux"],"parallel":2}
37	0	{}
37	2	{"own":{"enabled":null,"max_workspaces":null},"generated":{"enabled":null,"max_workspaces":null},"merge":"setup","linger":null,"max_concurrent_batches":null}
37	3	{"number":1,"step":{"ref": "main", "kind": "indexer", "runs_on": ["linux"]}}
38	0	{}
38	2	{}\nnull\n[]\n{"name_prefix":"","files":[]}\nnull
38	3	[0,false]\n""\n[[1,26]]\n{}\n{"runs-on":"linux"}
39	0	{}
39	2	{}\nnull\n[]\n{"name_prefix":"","files":[]}\nnull
39	3	[0,false]\n""\n[[1,21]]\n{}\n{"runs-on":"linux"}
39	4	[0,false]\n""\n[[1,42]]\n{}\n{"runs-on":"linux"}
\.


--
-- Name: attempts_id_seq; Type: SEQUENCE SET; Schema: app; Owner: app
--

SELECT pg_catalog.setval('app.attempts_id_seq', 31, true);


--
-- Name: _batch_ids; Type: SEQUENCE SET; Schema: legwork; Owner: postgres
--

SELECT pg_catalog.setval('legwork._batch_ids', 14, true);


--
-- Name: _epoch; Type: SEQUENCE SET; Schema: legwork; Owner: postgres
--

SELECT pg_catalog.setval('legwork._epoch', 7654024806015500289, true);


--
-- Name: _events_id_seq; Type: SEQUENCE SET; Schema: legwork; Owner: postgres
--

SELECT pg_catalog.setval('legwork._events_id_seq', 263, true);


--
-- Name: _horizons_serial_seq; Type: SEQUENCE SET; Schema: legwork; Owner: postgres
--

SELECT pg_catalog.setval('legwork._horizons_serial_seq', 1, true);


--
-- Name: _job_ids; Type: SEQUENCE SET; Schema: legwork; Owner: postgres
--

SELECT pg_catalog.setval('legwork._job_ids', 163, true);


--
-- Name: _leases_lost; Type: SEQUENCE SET; Schema: legwork; Owner: postgres
--

SELECT pg_catalog.setval('legwork._leases_lost', 1, false);


--
-- Name: _lines_place_seq; Type: SEQUENCE SET; Schema: legwork; Owner: postgres
--

SELECT pg_catalog.setval('legwork._lines_place_seq', 11, true);


--
-- Name: _projects_id_seq; Type: SEQUENCE SET; Schema: legwork; Owner: postgres
--

SELECT pg_catalog.setval('legwork._projects_id_seq', 42, true);


--
-- Name: _runs_id_seq; Type: SEQUENCE SET; Schema: legwork; Owner: postgres
--

SELECT pg_catalog.setval('legwork._runs_id_seq', 39, true);


--
-- Name: attempts attempts_pkey; Type: CONSTRAINT; Schema: app; Owner: app
--

ALTER TABLE ONLY app.attempts
    ADD CONSTRAINT attempts_pkey PRIMARY KEY (id);


--
-- Name: kept kept_pkey; Type: CONSTRAINT; Schema: app; Owner: app
--

ALTER TABLE ONLY app.kept
    ADD CONSTRAINT kept_pkey PRIMARY KEY (name);


--
-- Name: SCHEMA legwork; Type: ACL; Schema: -; Owner: postgres
--

GRANT USAGE ON SCHEMA legwork TO app;


--
-- Name: FUNCTION submit(project text, workflow text, dialect text, context json, request text, priority integer); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.submit(project text, workflow text, dialect text, context json, request text, priority integer) TO app;


--
-- Name: FUNCTION submit_steps(project text, spec jsonb, sealed boolean, request text, priority integer); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.submit_steps(project text, spec jsonb, sealed boolean, request text, priority integer) TO app;


--
-- Name: FUNCTION add_step(run bigint, step jsonb); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.add_step(run bigint, step jsonb) TO app;


--
-- Name: FUNCTION arm_wakeups(); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.arm_wakeups() TO app;


--
-- Name: FUNCTION cancel(run bigint); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.cancel(run bigint) TO app;


--
-- Name: FUNCTION cancel_job(job bigint); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.cancel_job(job bigint) TO app;


--
-- Name: FUNCTION "check"(); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork."check"() TO app;


--
-- Name: FUNCTION claim(runner text, labels text[], max_jobs integer, projects text[], request text, lease interval); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.claim(runner text, labels text[], max_jobs integer, projects text[], request text, lease interval) TO app;


--
-- Name: FUNCTION claim_job(job bigint, runner text, labels text[], request text, lease interval); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.claim_job(job bigint, runner text, labels text[], request text, lease interval) TO app;


--
-- Name: FUNCTION complete(token text, result text, outputs jsonb, exit_code integer); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.complete(token text, result text, outputs jsonb, exit_code integer) TO app;


--
-- Name: FUNCTION complete_many(tokens text[], results text[], outputs jsonb[], exit_codes integer[]); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.complete_many(tokens text[], results text[], outputs jsonb[], exit_codes integer[]) TO app;


--
-- Name: FUNCTION configure(project text, max_running integer, weight integer); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.configure(project text, max_running integer, weight integer) TO app;


--
-- Name: FUNCTION disarm_wakeups(); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.disarm_wakeups() TO app;


--
-- Name: FUNCTION events(after text, max_events integer); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.events(after text, max_events integer) TO app;


--
-- Name: FUNCTION graph(run bigint); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.graph(run bigint) TO app;


--
-- Name: FUNCTION heartbeat(token text); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.heartbeat(token text) TO app;


--
-- Name: FUNCTION key_kind(secret text); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.key_kind(secret text) TO app;


--
-- Name: FUNCTION key_revocations(); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.key_revocations() TO app;


--
-- Name: FUNCTION keyed_add_step(secret text, run bigint, step jsonb); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.keyed_add_step(secret text, run bigint, step jsonb) TO app;


--
-- Name: FUNCTION keyed_cancel(secret text, run bigint); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.keyed_cancel(secret text, run bigint) TO app;


--
-- Name: FUNCTION keyed_cancel_job(secret text, job bigint); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.keyed_cancel_job(secret text, job bigint) TO app;


--
-- Name: FUNCTION keyed_claim(secret text, max_jobs integer, request text, lease interval); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.keyed_claim(secret text, max_jobs integer, request text, lease interval) TO app;


--
-- Name: FUNCTION keyed_claim_job(secret text, job bigint, request text, lease interval); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.keyed_claim_job(secret text, job bigint, request text, lease interval) TO app;


--
-- Name: FUNCTION keyed_complete(secrets text[], tokens text[], results text[], outputs text[], exit_codes integer[]); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.keyed_complete(secrets text[], tokens text[], results text[], outputs text[], exit_codes integer[]) TO app;


--
-- Name: TABLE demand; Type: ACL; Schema: legwork; Owner: postgres
--

GRANT SELECT ON TABLE legwork.demand TO app;


--
-- Name: FUNCTION keyed_demand(secret text); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.keyed_demand(secret text) TO app;


--
-- Name: FUNCTION keyed_events(secret text, after text, max_events integer); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.keyed_events(secret text, after text, max_events integer) TO app;


--
-- Name: FUNCTION keyed_heartbeat(secret text, token text); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.keyed_heartbeat(secret text, token text) TO app;


--
-- Name: FUNCTION keyed_next(secret text, token text); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.keyed_next(secret text, token text) TO app;


--
-- Name: FUNCTION keyed_play(secret text, job bigint); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.keyed_play(secret text, job bigint) TO app;


--
-- Name: FUNCTION keyed_rerun(secret text, run bigint, only_failed boolean, files json); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.keyed_rerun(secret text, run bigint, only_failed boolean, files json) TO app;


--
-- Name: FUNCTION keyed_rerun_job(secret text, job bigint); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.keyed_rerun_job(secret text, job bigint) TO app;


--
-- Name: FUNCTION keyed_run(secret text, run bigint); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.keyed_run(secret text, run bigint) TO app;


--
-- Name: FUNCTION keyed_runner(secret text); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.keyed_runner(secret text) TO app;


--
-- Name: FUNCTION keyed_seal_run(secret text, run bigint); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.keyed_seal_run(secret text, run bigint) TO app;


--
-- Name: FUNCTION keyed_submit(secret text, project text, workflow text, dialect text, context json, request text); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.keyed_submit(secret text, project text, workflow text, dialect text, context json, request text) TO app;


--
-- Name: FUNCTION keyed_submit_steps(secret text, project text, spec jsonb, sealed boolean, request text); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.keyed_submit_steps(secret text, project text, spec jsonb, sealed boolean, request text) TO app;


--
-- Name: FUNCTION keyed_timeline(secret text, run bigint); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.keyed_timeline(secret text, run bigint) TO app;


--
-- Name: FUNCTION keyed_why(secret text, job bigint); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.keyed_why(secret text, job bigint) TO app;


--
-- Name: FUNCTION metrics(); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.metrics() TO app;


--
-- Name: FUNCTION next_in_batch(token text); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.next_in_batch(token text) TO app;


--
-- Name: FUNCTION offers(); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.offers() TO app;


--
-- Name: FUNCTION play(job bigint); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.play(job bigint) TO app;


--
-- Name: FUNCTION prune(older_than interval, max_runs integer); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.prune(older_than interval, max_runs integer) TO app;


--
-- Name: FUNCTION rerun(run bigint, only_failed boolean, files json); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.rerun(run bigint, only_failed boolean, files json) TO app;


--
-- Name: FUNCTION rerun_job(job bigint); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.rerun_job(job bigint) TO app;


--
-- Name: FUNCTION revoked_keys(secrets text[]); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.revoked_keys(secrets text[]) TO app;


--
-- Name: FUNCTION seal_run(run bigint); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.seal_run(run bigint) TO app;


--
-- Name: FUNCTION sweep(); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.sweep() TO app;


--
-- Name: FUNCTION timeline(run bigint); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.timeline(run bigint) TO app;


--
-- Name: FUNCTION why(job bigint); Type: ACL; Schema: legwork; Owner: postgres
--

GRANT ALL ON FUNCTION legwork.why(job bigint) TO app;


--
-- Name: TABLE jobs; Type: ACL; Schema: legwork; Owner: postgres
--

GRANT SELECT ON TABLE legwork.jobs TO app;


--
-- Name: TABLE runs; Type: ACL; Schema: legwork; Owner: postgres
--

GRANT SELECT ON TABLE legwork.runs TO app;


--
-- Name: TABLE batches; Type: ACL; Schema: legwork; Owner: postgres
--

GRANT SELECT ON TABLE legwork.batches TO app;


--
-- Name: TABLE past_attempts; Type: ACL; Schema: legwork; Owner: postgres
--

GRANT SELECT ON TABLE legwork.past_attempts TO app;


--
-- Name: TABLE projects; Type: ACL; Schema: legwork; Owner: postgres
--

GRANT SELECT ON TABLE legwork.projects TO app;


--
-- Name: TABLE runners; Type: ACL; Schema: legwork; Owner: postgres
--

GRANT SELECT ON TABLE legwork.runners TO app;


--
-- PostgreSQL database dump complete
--


