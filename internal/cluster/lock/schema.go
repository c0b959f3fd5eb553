package lock

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

const schemaVersion = 1

const createSchema = `
	create table aggregator_schema (version integer not null);
	insert into aggregator_schema values (1);
	create table aggregator_epochs (key text primary key, epoch bigint not null check (epoch > 0))`

// ensureSchema creates the tables if they are missing, and refuses those of another version.
func ensureSchema(ctx context.Context, conn *pgx.Conn) error {
	return pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		if err := createIfMissing(ctx, tx); err != nil {
			return fmt.Errorf("creating the tables for epochs: %w", err)
		}
		var version int
		if err := tx.QueryRow(ctx, `select version from aggregator_schema`).Scan(&version); err != nil {
			return fmt.Errorf("reading aggregator_schema: %w", err)
		}
		if version != schemaVersion {
			return fmt.Errorf("the tables are of version %d, and this release knows version %d; upgrade the node", version, schemaVersion)
		}
		return nil
	})
}

func createIfMissing(ctx context.Context, tx pgx.Tx) error {
	// Nodes that start together take turns. The pair of numbers keeps this lock apart from any key's.
	if _, err := tx.Exec(ctx, `select pg_advisory_xact_lock(1634166642, 1)`); err != nil {
		return err
	}
	// "If not exists" would demand the right to create, also where the tables were made beforehand.
	var exists bool
	err := tx.QueryRow(ctx, `
		select exists (select from pg_class where relname = 'aggregator_schema' and pg_table_is_visible(oid))`).Scan(&exists)
	if err == nil && !exists {
		_, err = tx.Exec(ctx, createSchema)
	}
	return err
}
