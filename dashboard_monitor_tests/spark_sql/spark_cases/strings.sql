-- in: SELECT {} FROM t ORDER BY id
"double", 'it\'s', 'it''s', 'a' 'b', 'tab\there', 'back\\slash', r'raw\n', '\u00e9', '\%', '$0 $1', 'DATE \'2024-01-01\''
upper(s), lower(s), initcap(s), length(s), octet_length(s), reverse(s), ascii(s), lower('ΟΔΟΣ İ')
concat(s, g), s || '!' || g, concat_ws('-', 'TX', NULL), concat_ws('-', s, g, i), concat_ws(NULL, s), concat()
concat_ws(',', array('a', NULL), s), concat_ws(g, s, s), 1 || 2 + 3
trim(s), ltrim(s), rtrim(s), trim(BOTH 'Ts' FROM s), trim(LEADING '0' FROM n), btrim(s, 'a e'), ltrim('T', s), trim('\ta\u00a0')
substr(s, 2), substr(s, 0, 2), substring(s, -3), substr(s, -7, 4), substr(s, 2, -1), substring(s FROM 2 FOR 2), substr(s, i, 2)
left(s, 2), right(s, 2), left(s, -1), right(s, i), lpad(s, 7, '*'), rpad(s, 3), lpad(i, 3, '0'), lpad(s, 9, ''), rpad(s, -1, 'x')
repeat(g, i), space(id), chr(65 + i), char(-1), replace(s, 'a', 'A'), replace(s, ','), replace(s, '', 'x'), translate(s, 'ae,', 'A')
instr(s, 'a'), locate('a', s), locate('a', s, 5), position('e' IN s), instr(s, ''), find_in_set('d', s), overlay(s PLACING '_' FROM 2)
contains(s, 'a'), startswith(s, 'T'), endswith(s, ''), elt(2, s, g), mask(s)
split(s, ','), split(s, '[-_ ]'), split(s, ',', 2), split(s, ''), split('a.b', '\\.'), split(s, ',')[0]
split_part(s, ',', 2), split_part(s, ',', -1), split_part(s, ',', 9), substring_index(s, ',', 2), substring_index(s, ',', -1)
split_part(s, ',', 0)
s LIKE 'T%', s LIKE 'a\\_b%', s LIKE '%\%%', s LIKE '_exas', s NOT LIKE '%a%', s ILIKE 'ny%', s LIKE 'a!_%' ESCAPE '!', s LIKE g || '%'
s LIKE ANY ('T%', '%e'), s LIKE ALL ('%a%', '%e%'), s NOT LIKE ANY ('T%', '%s'), like(s, '%')
s LIKE 'a\\b'
s RLIKE '^[A-Z]', s REGEXP '\\d{4}', regexp_like(s, '(?i)TEX'), s NOT RLIKE 'a.b', s RLIKE concat('^', 'T'), 'a\n' RLIKE 'a$'
regexp_extract(s, '([A-Z]+)-(\\d+)', 2), regexp_extract(s, '(z)?a'), regexp_extract(s, '\\p{Alpha}+', 0), regexp_substr(s, '\\d+')
regexp_extract(s, 'a')
regexp_extract_all(s, '(\\w),'), regexp_extract_all(s, '[a-z]+', 0), regexp_count(s, '[aeiou]')
regexp_replace(s, '(\\w)(\\w)', '$2$1'), regexp_replace(s, '[^a-z]', ''), regexp_replace(s, 'a', '\\$'), regexp_replace(s, '\\s*', '')
md5(s), sha1(s), sha2(s, 256), base64(s), string(unbase64('VGV4YXM=')), hex(s), url_decode('a%20b+c')
format_string('%s has %d (%05d, %,d) %%', s, i, i, b), printf('%.2f and %,.1f', x, x)
s < 'a', s = 'texas', s <=> NULL, s IS DISTINCT FROM g, s IN ('Texas', NULL), s NOT IN ('Texas', ''), g BETWEEN 'a' AND 'b'
CASE g WHEN 'a' THEN 1 WHEN 'b' THEN 2.5 END, CASE WHEN ok THEN 'y' ELSE 'n' END, if(i > 0, d, 0)
nvl(s, '-'), ifnull(i, 0), nvl2(s, 1, 2), nullif(s, ''), nullif(i, 7.0), zeroifnull(d), nullifzero(i), decode(g, 'a', 1, NULL, 2, 3)
ok AND NULL, ok OR NULL, NOT ok, !ok, ok IS TRUE, ok IS NOT FALSE, isnull(s), isnotnull(s), typeof(d / 2), (i, g) = (7, 'a')
if(i, 1, 2)
CASE WHEN id > 9 THEN raise_error('no') ELSE id END
s RLIKE '(?<=e)x', regexp_extract(s, '(?<=NY-)\\d+', 0), regexp_extract(s, '_(.*?)(?=,)')
refused: s RLIKE 'a(?!b)'
refused: s RLIKE '(a)\\1'
refused: s RLIKE g
refused: regexp_replace(s, 'a*', '-')
refused: soundex(s)
refused: s COLLATE UTF8_LCASE = 'texas'
