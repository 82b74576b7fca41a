-- in: SELECT {} FROM t ORDER BY id
*
i + b, i - 1, i * 2, -i, i / 2, i DIV 2, i % 3, pmod(i, 3), mod(b, 4)
i / 0
0 / 0
x / 0
d / 0
i % 0
i DIV 0
i * 2147483647
b * 9223372036854775807
CAST(i AS TINYINT) + 127, CAST(i AS SMALLINT) * CAST(2 AS TINYINT)
CASE WHEN i <> 0 THEN 100 / i END, 100 / nullif(i, 0)
try_divide(b, i), try_divide(d, i), try_divide(x, 0), try_mod(b, i)
try_add(i, 2147483647), try_subtract(-2147483647, i), try_multiply(b, 9223372036854775807)
try_divide(1 / i, 2)
d + 1, d - 0.001, d * 100, d * d, d * i, d * b, d % 2, -d, d DIV 2, pmod(d, 2)
d / 3, d / 0.7, d / nullif(i, 0), 100 * d / nullif(b, 0), 1 / nullif(d, 0)
100.0 * i / 7, i * 1.0 / 3, b * 100.0 / 3, 2 / 3.0, 1.0 / 8000000, (d / 3) * (d / 7)
d / 16384, CAST(0.01 AS DECIMAL(3,2)) / CAST(id * 4096 AS INT), d / 0.32, 1.0 / 128, -1.0 / 128
d + x, d * x, d / 2D, i + 1.5F, 1.5F * 1.5F, 1.5F / 2
CAST(d AS DECIMAL(38,18)) * CAST(1234.567891234 AS DECIMAL(38,18))
CAST(d AS DECIMAL(38,18)) / CAST(0.07 AS DECIMAL(38,18)), CAST(d AS DECIMAL(38,18)) + CAST(d AS DECIMAL(38,18))
CAST(d AS DECIMAL(38,18)) * 100, CAST(d AS DECIMAL(38,18)) * 0.15, CAST(d AS DECIMAL(38,6)) / 3
1, 3000000000, 1.50, 0.05, .5, 1e3, 1.5D, 2L, 3S, 4Y, 1.50BD, -2147483648, 9223372036854775808
n + 1, n * 1.5, n / 2, -n, abs(n), NULL + 1, d + NULL, NULL / NULL
n + n
ok + 1
round(x), round(x, 2), round(x, -2), bround(x), bround(x, 2), round(2.675D, 2), round(0.285D, 2)
round(d), round(d, 1), round(d, 5), round(d, -1), bround(d, 1), bround(2.5), bround(3.5)
round(i, -1), bround(i, -1), round(b, 2), round(n, 1), round(i / 3, 1 + 1)
ceil(x), floor(x), ceil(d), floor(d), ceil(i), floor(i / 2), ceil(d, 1), floor(d, -1), floor(x, 2), ceil(i, -1)
floor(double('NaN'))
ceil(1e30)
abs(i), abs(d), abs(x), sign(d), signum(x), negative(i), positive(d), rint(x)
sqrt(x), exp(i), cbrt(i), pow(i, 2), power(x, 0.5), pow(i, -1), hypot(i, 3)
ln(i), log(x), log(2, i), log10(d), log2(i), log1p(x), expm1(i), log(0)
sin(i), cos(i), tan(i), asin(x), acos(x), atan(x), atan2(i, x), degrees(x), radians(i), pi(), e()
factorial(i), bit_count(i), bin(i), hex(i), i & 3, i | 8, i ^ 5, ~i, shiftright(i, 1), shiftleft(abs(i), 2)
width_bucket(i, 0, 10, 5), width_bucket(x, 10, -10, 4), width_bucket(d, 1, 1, 3), width_bucket(i, 0, 10, 0)
greatest(i, 1), least(i, d, 3), greatest(x, NULL), least(s, 'a'), greatest(dt, ts)
greatest(n, 1)
isnan(x), isnan(double('nan')), nanvl(double('nan'), x), double('nan') = double('nan'), double('nan') > 1e308
format_number(d, 1), format_number(x, 2), format_number(b, 0), format_number(i, 2), format_number(d, 0)
format_number(x, '#,###.##'), format_number(d, '$#,##0.00'), format_number(x, '0.0%'), format_number(d, '#.00')
refused: i & 1 | 2
refused: rand()
refused: hash(i)
refused: round(x, i)
refused: to_char(d, '999.99')
