-- Draws the jobs of :run as an SVG: a row for each, grey while it waited and coloured by its runner.
WITH jobs AS (
    SELECT j.name, j.runner, j.queued_at, j.started_at, j.finished_at,
           34 + 24 * row_number() OVER (ORDER BY j.started_at, j.id) AS y,
           (ARRAY['#0969da', '#1a7f37', '#8250df'])[dense_rank() OVER (ORDER BY j.runner)] AS colour
    FROM legwork.jobs j WHERE j.run = :run
), whole AS (
    SELECT min(queued_at) AS began, extract(epoch FROM max(finished_at) - min(queued_at)) AS seconds,
           max(y) + 30 AS height
    FROM jobs
), bars AS (
    SELECT jobs.*,
           190 + round(460 * extract(epoch FROM queued_at - began) / seconds) AS queued,
           190 + round(460 * extract(epoch FROM started_at - began) / seconds) AS started,
           190 + round(460 * extract(epoch FROM finished_at - began) / seconds) AS finished
    FROM jobs, whole
)
SELECT format(
$$<svg xmlns="http://www.w3.org/2000/svg" width="740" height="%s" font-family="sans-serif" font-size="13" fill="#1f2328">
<rect width="740" height="%1$s" rx="6" fill="#ffffff"/>
<text x="14" y="24" font-weight="bold">A computed matrix with max-parallel: 2, on three runners</text>
<text x="14" y="42" fill="#59636e">Grey is waiting, and colour is running. The run took %s seconds.</text>
%s
</svg>$$, height, round(seconds, 1), (
    SELECT string_agg(format(
$$<text x="14" y="%1$s">%2$s</text>
<rect x="%3$s" y="%4$s" width="%5$s" height="6" fill="#d1d9e0"/>
<rect x="%6$s" y="%7$s" width="%8$s" height="16" rx="2" fill="%9$s"/>
<text x="670" y="%1$s" fill="%9$s">%10$s</text>$$,
        y + 13, name, queued, y + 5, started - queued, started, y, greatest(finished - started, 2), colour, runner),
        E'\n' ORDER BY y)
    FROM bars))
FROM whole;
