package releases

import (
	"context"
	"database/sql"
	"errors"
	"net"
	"os"
	"time"

	"github.com/lib/pq"

	"helm-secrets-diff/internal/exit"
)

// database reads the table of HELM_DRIVER=sql. Helm's own driver is not used,
// since it migrates the schema when it connects.
type database struct{}

const databaseTimeout = 30 * time.Second

func (database) query(ctx context.Context, scan func(*sql.Rows) error, statement string, args ...any) error {
	ctx, cancel := context.WithTimeout(ctx, databaseTimeout)
	defer cancel()
	db, err := sql.Open("postgres", os.Getenv("HELM_DRIVER_SQL_CONNECTION_STRING"))
	if err != nil {
		return databaseFailure(err)
	}
	defer db.Close()
	rows, err := db.QueryContext(ctx, statement, args...)
	if err != nil {
		return databaseFailure(err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return databaseFailure(err)
		}
	}
	if err := rows.Err(); err != nil {
		return databaseFailure(err)
	}
	return nil
}

// databaseFailure drops other causes, which can quote the connection string.
func databaseFailure(err error) error {
	cause := "the connection failed"
	if fromServer, ok := errors.AsType[*pq.Error](err); ok {
		cause = fromServer.Message
	} else if fromNetwork, ok := errors.AsType[*net.OpError](err); ok {
		cause = fromNetwork.Error()
	}
	return exit.Cluster.Errorf("cannot read releases from the database: %s", cause).
		Try("check HELM_DRIVER_SQL_CONNECTION_STRING with 'helm list', which also creates the tables")
}

func (d database) list(ctx context.Context, of Name) ([]entry, error) {
	var entries []entry
	err := d.query(ctx, func(rows *sql.Rows) error {
		var e entry
		var modified int64
		err := rows.Scan(&e.key, &e.Namespace, &e.Name.Name, &e.revision, &e.status, &modified)
		e.written = time.Unix(modified, 0)
		entries = append(entries, e)
		return err
	}, `SELECT key, namespace, name, version, status, modifiedAt FROM releases_v1
		WHERE owner = 'helm' AND $1 IN ('', namespace) AND $2 IN ('', name)`, of.Namespace, of.Name)
	return entries, err
}

func (d database) get(ctx context.Context, e entry) (*Record, error) {
	var body []byte
	err := d.query(ctx, func(rows *sql.Rows) error { return rows.Scan(&body) },
		`SELECT body FROM releases_v1 WHERE key = $1 AND namespace = $2`, e.key, e.Namespace)
	if err != nil {
		return nil, err
	}
	record, err := decode(body)
	if err != nil {
		return nil, damaged(e.Name.Name, e.revision)
	}
	record.Written = e.written
	return record, nil
}
