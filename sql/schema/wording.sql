-- How why() and timeline() put users' text and times into words.

-- Control and direction characters would act on a terminal instead of showing.
CREATE FUNCTION legwork._printable(words text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT regexp_replace(words, '[\u0001-\u001f\u007f-\u009f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]+', ' ', 'g')
$$;

-- Such as `"a", "b" and 3 more`.
CREATE FUNCTION legwork._quoted(VARIADIC names text[]) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN cardinality(names) > 5
                THEN format('"%s" and %s more', array_to_string(names[:4], '", "'), cardinality(names) - 4)
                WHEN cardinality(names) > 1
                THEN format('"%s" and "%s"', array_to_string(trim_array(names, 1), '", "'), names[cardinality(names)])
                ELSE '"' || names[1] || '"' END
$$;

CREATE FUNCTION legwork._duration(span interval) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN s < 60 THEN round(s, 1) || 's'
                WHEN s < 3600 THEN div(s, 60) || 'm' || to_char(floor(s % 60), 'FM00') || 's'
                WHEN s >= 3600 THEN div(s, 3600) || 'h' || to_char(div(s % 3600, 60), 'FM00') || 'm' END
    -- A span is negative if the clock stepped back during it.
    FROM (SELECT CASE WHEN span < '0' THEN 0 ELSE extract(epoch FROM span) END) AS seconds (s)
$$;
