-- What capture.Table holds, for the table $1 and the publication $2. No row means no such table.
WITH RECURSIVE
  subject AS (SELECT * FROM pg_class WHERE oid = to_regclass($1)),
  part(oid, relkind) AS (
    SELECT oid, relkind FROM subject
    UNION ALL
    SELECT c.oid, c.relkind FROM part JOIN pg_inherits i ON i.inhparent = part.oid JOIN pg_class c ON c.oid = i.inhrelid
    WHERE part.relkind = 'p'),
  member AS (
    SELECT c.*, format('%s.%I', c.relnamespace::regnamespace, c.relname) AS name FROM part JOIN pg_class c USING (oid)),
  parent(oid) AS (
    SELECT inhparent FROM pg_inherits, subject WHERE inhrelid = subject.oid AND subject.relispartition
    UNION ALL
    SELECT inhparent FROM pg_inherits, parent WHERE inhrelid = parent.oid),
  attribute AS (
    SELECT a.* FROM pg_attribute a, subject WHERE attrelid = subject.oid AND attnum > 0 AND NOT attisdropped),
  primary_key AS (SELECT k.* FROM pg_constraint k, subject WHERE conrelid = subject.oid AND contype = 'p'),
  key AS (
    SELECT attname, attnum, place
    FROM primary_key, unnest(conkey) WITH ORDINALITY k(attnum, place) JOIN attribute USING (attnum)),
  used_type(oid) AS (
    SELECT atttypid FROM attribute
    UNION
    SELECT inner_type FROM used_type JOIN pg_type t USING (oid), unnest(
      ARRAY[t.typbasetype, t.typelem] || ARRAY(SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid)
    ) inner_type)
SELECT json_build_object(
  'oid', s.oid::int8,
  'name', (SELECT name FROM member WHERE oid = s.oid),
  'kind', s.relkind,
  'partitioned', s.relkind = 'p',
  'columns', (
    SELECT json_agg(json_build_object(
      'name', attname, 'type', atttypid::int8, 'modifier', atttypmod, 'type_name', format_type(atttypid, atttypmod),
      'collation', (
        SELECT format('%s.%I', collnamespace::regnamespace, collname) FROM pg_collation
        WHERE oid = attcollation AND collname <> 'default'),
      'generated', (
        SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef
        WHERE attgenerated <> '' AND adrelid = attrelid AND adnum = attnum)
    ) ORDER BY attnum) FROM attribute),
  'key', ARRAY(SELECT attname FROM key ORDER BY place),
  'key_numbers', ARRAY(SELECT attnum FROM key ORDER BY place),
  'deferrable_key', (SELECT condeferrable FROM primary_key),
  'types', encode(sha256(convert_to(json_build_array(
    s.relnatts,
    ARRAY(SELECT e.oid || ' ' || enumlabel FROM used_type t JOIN pg_enum e ON enumtypid = t.oid ORDER BY e.oid),
    ARRAY(
      SELECT attname FROM used_type JOIN pg_type USING (oid) JOIN pg_attribute ON attrelid = typrelid
      ORDER BY attrelid, attnum)
  )::text, 'UTF8')), 'hex'),
  'files', ARRAY(SELECT relfilenode::int8 FROM member WHERE relkind <> 'p' ORDER BY 1),
  -- Row filters and column lists are in the catalog only from version 15 on.
  'published', (
    SELECT p.xmin || '/' || r.oid FROM pg_publication p JOIN pg_publication_rel r ON r.prpubid = p.oid
    WHERE pubname = $2 AND prrelid = s.oid AND pubinsert AND pubupdate AND pubdelete AND pubtruncate AND pubviaroot
      AND to_jsonb(r) ->> 'prqual' IS NULL AND to_jsonb(r) ->> 'prattrs' IS NULL),
  'readable', has_table_privilege(s.oid, 'SELECT'),
  'filtered', row_security_active(s.oid),
  'parents', ARRAY(SELECT oid::int8 FROM parent),
  'unlogged', (SELECT min(name) FROM member WHERE relkind <> 'p' AND relpersistence <> 'p'),
  -- From version 18 on, a FULL identity with generated columns that are not published makes UPDATE fail.
  'unidentified', (
    SELECT min(name) FROM member m
    WHERE relreplident = 'n'
      OR relreplident = 'i'
        AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = m.oid AND indisreplident AND indisprimary)
      OR relreplident = 'f' AND current_setting('server_version_num')::int >= 180000
        AND EXISTS (SELECT FROM attribute WHERE attgenerated <> ''))
) FROM subject s
