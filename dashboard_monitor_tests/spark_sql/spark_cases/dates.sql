-- in: SELECT {} FROM t ORDER BY id
year(dt), quarter(dt), month(ts), day(dt), dayofmonth(ts), dayofyear(dt), weekofyear(dt), dayofweek(dt), weekday(dt)
hour(ts), minute(ts), second(ts), hour(dt), dayname(dt), monthname(ts), year('2024-05-06'), last_day(ts)
extract(YEAR FROM dt), extract(DOW FROM dt), date_part('DAYOFWEEK', dt), extract(DOW_ISO FROM ts), extract(SECOND FROM ts)
extract(WEEK FROM dt), extract(YEAROFWEEK FROM dt), datepart('doy', ts), date_part('hr', ts), extract(QUARTER FROM ts)
extract(EPOCH FROM ts)
date_add(dt, 1), date_sub(dt, i), date_add(ts, -1), dateadd(dt, 2), string(date_add(dt, 1)), dt + 1, dt - i, 1 + dt
date_add(dt, b)
add_months(dt, 1), add_months(ts, -12), string(add_months(dt, i)), next_day(dt, 'Mon'), next_day(dt, 'sunday')
datediff(dt, DATE '2024-01-01'), datediff(ts, dt), date_diff('2024-03-01', ts), unix_date(dt), date_from_unix_date(i)
datediff(MONTH, dt, DATE '2024-02-29'), datediff(YEAR, dt, ts), datediff(DAY, ts, TIMESTAMP '2024-02-01 12:00:00')
timestampdiff(HOUR, dt, ts), timestampdiff(WEEK, ts, dt), timestampdiff(QUARTER, ts, dt), timestampdiff(MILLISECOND, dt, ts)
datediff('day', dt, ts)
timestampadd(MONTH, 1, ts), dateadd(DAY, i, dt), date_add(HOUR, -5, ts), timestampadd(QUARTER, 1, dt), dateadd(WEEK, 2, ts)
months_between(dt, DATE '2023-11-30'), months_between(ts, dt), months_between(dt, ts, false)
date_trunc('YEAR', ts), date_trunc('quarter', dt), date_trunc('MM', ts), date_trunc('WEEK', dt), date_trunc('DD', ts)
date_trunc('HOUR', ts), date_trunc('minute', ts), date_trunc('SECOND', ts), date_trunc('millisecond', ts), date_trunc('x', ts)
date_trunc(CASE WHEN ok THEN 'Month' ELSE 'day' END, ts), trunc(dt, 'MM'), trunc(ts, 'year'), trunc(dt, 'week'), trunc(dt, 'day')
dt + INTERVAL 1 DAY, dt - INTERVAL '1' MONTH, dt + INTERVAL 2 HOURS, ts + INTERVAL 1 YEAR, ts - INTERVAL '90 minutes'
dt - INTERVAL 1 DAY 2 HOURS, dt - INTERVAL 1 DAY + INTERVAL 2 HOURS, dt + INTERVAL 2 WEEKS, ts + INTERVAL '1 02:03' DAY TO MINUTE
dt + INTERVAL 1 DAY * i, INTERVAL 1 MONTH + dt, dt + INTERVAL -3 DAYS, '2024-01-01' + INTERVAL 1 DAY, dt + INTERVAL '1-2' YEAR TO MONTH
dt - DATE '2024-01-01', ts - dt, ts - TIMESTAMP '2024-01-01 00:00:00' > INTERVAL 30 DAYS, dt - '2024-01-01'
CAST(dt - DATE '2024-01-01' AS INT), CAST(ts - dt AS BIGINT), extract(DAY FROM ts - dt), extract(HOUR FROM ts - dt)
INTERVAL 14 MONTHS, INTERVAL 90 MINUTES, INTERVAL 1.5 SECONDS, INTERVAL 1 YEAR * 1.5, INTERVAL 1 DAY / 7, -INTERVAL 3 HOURS
make_date(2024, 2, id + 20), make_timestamp(2024, 1, 2, 3, 4, 5.5), ts + make_dt_interval(i, 1, 2, 3.5), make_ym_interval(1, i)
make_date(2023, 2, 29)
date_format(ts, 'yyyy-MM-dd HH:mm:ss.SSS'), date_format(dt, 'QQ'), date_format(dt, "yyyy-'Q'Q"), date_format(dt, 'MMM d, yy')
date_format(ts, 'EEEE, MMMM dd'), date_format(ts, 'E h:m:s a'), date_format(ts, 'D DD DDD k K'), date_format(ts, 'QQQ QQQQ L % SSSSSS')
date_format(ts, "yyyy-MM-dd'T'HH:mm:ssXXX"), date_format('2024-01-05', 'yyyy' || 'MM'), to_char(dt, 'yyyy')
date_format(dt, 'YYYY-ww')
unix_timestamp(ts), unix_timestamp(dt), unix_seconds(ts), unix_millis(ts), unix_micros(ts), to_unix_timestamp('2024-01-02 03:04:05')
unix_timestamp('2024-01-02')
from_unixtime(b), from_unixtime(i, 'yyyy/MM/dd'), timestamp_seconds(b), timestamp_millis(b), timestamp_micros(b), timestamp_seconds(d)
to_date(ts), to_date('2024-01-02 10:00:00'), to_timestamp(dt), to_timestamp('2024-01-02'), date(ts), timestamp(dt), to_timestamp(b)
to_date('03/05/2024', 'MM/dd/yyyy'), to_date('5 mar 99', 'd MMM yy'), to_date('20240305', 'yyyyMMdd'), to_date('2024-03', 'yyyy-MM')
to_timestamp('2024-03-05 01:02 PM', 'yyyy-MM-dd hh:mm a'), to_timestamp('2024-03-05T10:00:00.12+02:00', "yyyy-MM-dd'T'HH:mm:ss.SSSXXX")
to_date('3/5/2024', 'MM/dd/yyyy')
to_date(s)
try_to_timestamp(s), try_to_timestamp('2024-02-30', 'yyyy-MM-dd'), try_to_timestamp('2024-02-03 x', 'yyyy-MM-dd')
from_utc_timestamp(ts, 'America/Los_Angeles'), to_utc_timestamp(ts, 'Asia/Kolkata'), from_utc_timestamp(ts, 'GMT+1')
convert_timezone('UTC', 'Europe/Paris', ts), to_utc_timestamp('2024-11-03 01:30:00', 'America/New_York'), current_timezone()
current_date() > dt, now() > ts, current_timestamp > ts
refused: date_format(ts, 'zzzz')
refused: date_format(ts, s)

-- timezone: America/New_York
ts, string(ts), hour(ts), date(ts), unix_timestamp(ts), unix_timestamp(dt), CAST(ts AS BIGINT), from_unixtime(b), timestamp_millis(b)
ts + INTERVAL 1 HOUR, ts + INTERVAL 1 DAY, ts - INTERVAL 13 HOURS, timestampadd(HOUR, 2, ts), ts - dt, timestampdiff(HOUR, date(ts), ts)
from_utc_timestamp(ts, 'Asia/Tokyo'), to_utc_timestamp(ts, 'Europe/Paris'), timestamp('2024-06-01T00:00:00Z'), date_format(ts, 'HH XXX Z')
to_json(struct(ts)), date_trunc('DAY', ts), months_between(ts, dt)
