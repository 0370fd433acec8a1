package embedded

import (
	"bytes"
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	chproto "github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/column"
	"github.com/ClickHouse/clickhouse-go/v2/lib/proto"

	"nuruk/infra/loopback"
)

// startClickHouse serves as much of ClickHouse's HTTP protocol as clickhouse-go
// uses, in front of chDB, which cannot listen by itself.
func startClickHouse(ctx context.Context, running *sync.WaitGroup, dir, password string) (string, error) {
	listener, err := loopback.Listen(ctx)
	if err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp("", "nuruk-")
	if err != nil {
		return "", err
	}
	engine := &chdb{data: dir, scratch: scratch, wanted: make(chan chan error)}
	server := &http.Server{Handler: &front{engine, password}, ReadHeaderTimeout: time.Minute}
	running.Go(func() { _ = server.Serve(listener) })
	running.Go(func() {
		engine.serve(ctx)
		_ = server.Close()
		_ = os.RemoveAll(scratch)
	})
	return fmt.Sprintf("http://nuruk:%s@%s/nuruk", password, listener.Addr()), nil
}

type front struct {
	engine   *chdb
	password string
}

func (f *front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, password, _ := r.BasicAuth()
	if subtle.ConstantTimeCompare([]byte(cmp.Or(password, r.Header.Get("X-ClickHouse-Key"))), []byte(f.password)) != 1 {
		http.Error(w, "wrong password", http.StatusUnauthorized)
		return
	}
	result, err := f.answer(r)
	if err != nil {
		var code int
		if _, scanErr := fmt.Sscanf(err.Error(), "Code: %d", &code); scanErr == nil {
			w.Header().Set("X-ClickHouse-Exception-Code", fmt.Sprint(code))
		}
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	_, _ = w.Write(result)
}

func (f *front) answer(r *http.Request) ([]byte, error) {
	params := r.URL.Query()
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	sql := cmp.Or(params.Get("query"), string(body))
	if insert, isBatch := strings.CutSuffix(params.Get("query"), " FORMAT Native"); isBatch {
		spool, err := os.CreateTemp(f.engine.scratch, "insert-")
		if err != nil {
			return nil, err
		}
		defer os.Remove(spool.Name())
		_, err = spool.Write(body)
		if err = errors.Join(err, spool.Close()); err != nil {
			return nil, fmt.Errorf("spool an insert: %w", err)
		}
		sql = insert + " FROM INFILE " + literal(spool.Name()) + " FORMAT Native"
	}
	format := cmp.Or(params.Get("default_format"), "TabSeparated")
	result, err := f.engine.query(r.Context(), format, append(sessionFor(params), sql)...)
	if err == nil && format == "Native" && params.Has("client_protocol_version") {
		return toClientRevision(result)
	}
	return result, err
}

// sessionFor returns the statements that apply a request's database and settings.
func sessionFor(params url.Values) []string {
	statements := []string{"USE " + identifier(cmp.Or(params.Get("database"), "default"))}
	var settings []string
	for _, name := range slices.Sorted(maps.Keys(params)) {
		switch name {
		case "query", "database", "default_format", "client_protocol_version", "query_id":
		default:
			settings = append(settings, identifier(name)+" = "+literal(params.Get(name)))
		}
	}
	if len(settings) > 0 {
		statements = append(statements, "SET "+strings.Join(settings, ", "))
	}
	return statements
}

// toClientRevision encodes Native blocks again: chDB writes them at protocol
// revision 0, and the client reads them at its own.
func toClientRevision(native []byte) ([]byte, error) {
	reader := chproto.NewReader(bytes.NewReader(native))
	var out chproto.Buffer
	for {
		block := proto.Block{ServerContext: &column.ServerContext{Timezone: time.UTC}}
		if err := block.Decode(reader, 0); errors.Is(err, io.EOF) {
			return out.Buf, nil
		} else if err != nil {
			return nil, err
		}
		if err := block.Encode(&out, clickhouse.ClientTCPProtocolVersion); err != nil {
			return nil, err
		}
	}
}
