CREATE EXTENSION hstore;
CREATE TYPE mood AS ENUM ('sad', 'so "so"');
CREATE DOMAIN price AS numeric(8, 2) NOT NULL CHECK (VALUE >= 0);
CREATE TYPE place AS (city text, at timestamptz, moods mood[]);
CREATE SCHEMA "Odd One";
CREATE TABLE "Odd One"."All; Types" (
  "the ""id""" int PRIMARY KEY,
  n numeric, f float8, r real, big bigint, ok bool, cash money,
  t text COLLATE "C", c char(4), ch "char", bits bit(3), raw bytea, id uuid, net inet, doc xml,
  day date, local timestamp, at timestamptz, clock timetz, span interval, during tstzrange,
  j json, jb jsonb, grid int[], texts text[], boxes box[], docs jsonb[],
  mood mood, price price, place place, places place[], tags hstore, class regclass,
  twice numeric(8, 1) GENERATED ALWAYS AS (price * 2.01) STORED,
  loud text GENERATED ALWAYS AS (upper(t)) STORED,
  whole int, c0 int, v int, o int
);
INSERT INTO "Odd One"."All; Types" VALUES
  (1, 1.500, 0.1::float8 + 0.2, 1e-7, 9223372036854775807, true, 12.5,
   E'é "q" \\ \n \x01 😀', 'ab', 'x', B'101', '\x00ff', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '10.0.0.1/8', 'a<b/>',
   '2026-01-31', '2026-01-31 09:00:00.123456', '2026-01-31 09:00+01', '09:00+05:30', '1 year -2 days 3 s',
   '[2026-01-01,)',
   ' {"a": 1,  "a":2 } ', '{"b": [1.10, null]}', '[0:1][1:2]={{1,2},{3,NULL}}', '{"NULL",NULL,"","a,b"}',
   '{(1,1),(0,0);(2,2),(1,1)}', ARRAY['"x"'::jsonb, 'null'],
   'so "so"', 19.99, ROW('Oslo, (N)', '2026-06-01 00:00Z', '{sad}'), ARRAY[ROW(NULL, NULL, NULL)::place, NULL],
   'a=>1, b=>NULL', 'pg_class', DEFAULT, DEFAULT, 1, 2, 3, 4);
INSERT INTO "Odd One"."All; Types" ("the ""id""", price, n, f, r, t, day, local, at, j, jb, grid) VALUES
  (2, 0, 'NaN', '-Infinity', '-0', '', '0044-03-15 BC', 'infinity', '0044-03-15 12:00Z BC', 'null', '"text"', '{}'),
  (3, 0, 1e40, 1e300, 'NaN', NULL, NULL, NULL, NULL, NULL, NULL, NULL);
