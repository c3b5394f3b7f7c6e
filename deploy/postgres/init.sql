-- The PostgreSQL image runs this once, through psql, when its volume is empty.
\getenv password POSTGRES_PASSWORD
\getenv grafana_password GRAFANA_DATABASE_PASSWORD

-- The services own their database and nothing else. The superuser keeps no password, so it can
-- log in only from inside the container.
CREATE ROLE newsprism LOGIN PASSWORD :'password';
CREATE DATABASE newsprism OWNER newsprism;
ALTER ROLE postgres PASSWORD NULL;

CREATE ROLE grafana LOGIN PASSWORD :'grafana_password' CONNECTION LIMIT 10;
ALTER ROLE grafana SET statement_timeout = '30s';

\connect newsprism
REVOKE ALL ON DATABASE newsprism FROM PUBLIC;
GRANT CONNECT ON DATABASE newsprism TO grafana;

-- The services create their tables later, so a trigger grants each listed one as it appears.
-- Grafana sees no others: none with feed URLs, sessions, leases or the text of articles.
CREATE FUNCTION grant_tables_to_grafana() RETURNS event_trigger LANGUAGE plpgsql AS $$
DECLARE
    created text;
BEGIN
    FOR created IN
        SELECT object_identity FROM pg_event_trigger_ddl_commands()
        WHERE object_type = 'table' AND object_identity IN (
            'public.articles', 'public.stories', 'public.topics', 'public.events', 'public.watches',
            'public.entities', 'public.article_entities'
        )
    LOOP
        EXECUTE format('GRANT SELECT ON %s TO grafana', created);
    END LOOP;
END
$$;
CREATE EVENT TRIGGER grant_tables_to_grafana ON ddl_command_end WHEN TAG IN ('CREATE TABLE')
    EXECUTE FUNCTION grant_tables_to_grafana();
