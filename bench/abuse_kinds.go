package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/whitewater-go/whitewater/internal/process"
	"github.com/whitewater-go/whitewater/pkg/api"
)

const (
	// Those that stall have a key of their own, or the others would get nothing but 503.
	stallingKey = "the key of the clients that stall"
	abusingKey  = "the key of the other clients that behave badly"
	// Those that stall do so for stallFor, and then rest together for stallPause, in which the others' largest
	// requests get in. The others rest for abusePause after each.
	stallFor   = 10 * time.Second
	stallPause = 6 * time.Second
	abusePause = time.Second
)

// abuse is one way to misuse a gateway: so many clients, that each send a request over and over.
type abuse struct {
	name    string
	clients int
	request func(key string) net.Buffers
	// stalls says that a client neither sends more nor reads, and pause is its rest between requests.
	stalls bool
	pause  time.Duration
}

// prepareAbuses makes the Feeds, the records and the keys that the abuses need.
func (r riverbed) prepareAbuses(ctx context.Context) ([]abuse, error) {
	const script = `CREATE DOMAIN bad; CREATE FEED bad.huge; CREATE FEED bad.many; CREATE FEED bad.strict;
		CREATE FEED bad.deep; CREATE FEED bad.wide; CREATE FEED bad.picked; DEFINE STATESTORE bad.rows;
		SET SCHEMA ON FEED bad.strict VALUE JSONSCHEMA DEFINITION '{"items":{"type":"string"}}' ENFORCED;
		CREATE PIPE bad.pick FROM FEED bad.wide TO FEED bad.picked WHERE 'payload.total > 100'`
	if _, err := r.client.Execute(ctx, script); err != nil {
		return nil, err
	}
	if err := appendOne(ctx, r.client, "bad.huge", 30<<20); err != nil {
		return nil, err
	}
	smallRecord := func(n int) (key, payload []byte) { return fmt.Append(nil, n), make([]byte, small) }
	if err := r.produce(ctx, "bad.many", api.MaxPageRecords, smallRecord); err != nil {
		return nil, err
	}
	if err := r.issueKey(ctx, "stalling", stallingKey, "bad.*"); err != nil {
		return nil, err
	}
	return allAbuses(), r.issueKey(ctx, "abusing", abusingKey, "bad.*")
}

func allAbuses() []abuse {
	huge := get(api.RouteFeedRecords + "?feed=bad.huge&limit=1")
	fullPage := get(api.RouteFeedRecords + "?feed=bad.many&limit=65536")
	nulls := post(api.RouteWriterBatch, `{"records":[`+strings.Repeat("null,", 3_000_000)+"null]}")
	metadata := post(api.RouteWriterAppend, `{"metadata_base64":{`+strings.Repeat(`"name":"",`, 2_000_000)+`"":""}}`)
	ops := post(api.RouteStoreMutate, `{"store":"bad.rows","ops":[`+strings.Repeat("{},", 1_300_000)+"{}]}")
	violation := appendTo("bad.strict", "["+strings.Repeat("0,", 2_000_000)+"0]")
	wide := appendTo("bad.wide", `{"total":1,"items":[`+strings.Repeat(`{"a":1},`, 4<<20)+"{}]}")
	deep, _ := json.Marshal(api.Script{Script: "SET SCHEMA ON FEED bad.deep VALUE JSONSCHEMA DEFINITION '" +
		strings.Repeat(`{"not":`, 4000) + "{}" + strings.Repeat("}", 4000) + "' ENFORCED"})
	unfinished := func(key string) net.Buffers {
		return net.Buffers{head(key, http.MethodPost, api.RouteWriterAppend, 8<<20), make([]byte, 64<<10)}
	}
	return []abuse{
		{name: "stalled readers of a 30 MiB record", clients: 100, request: huge, stalls: true, pause: stallPause},
		{name: "readers of that record", clients: 10, request: huge, pause: abusePause},
		{name: "stalled readers of full pages", clients: 500, request: fullPage, stalls: true, pause: stallPause},
		{name: "stalled uploads", clients: 30, request: unfinished, stalls: true, pause: stallPause},
		{name: "idle connections", clients: 600, request: get("/nowhere"), stalls: true, pause: stallPause},
		{name: "3 million records", clients: 3, request: nulls, pause: abusePause},
		{name: "2 million metadata entries", clients: 3, request: metadata, pause: abusePause},
		{name: "1.3 million ops", clients: 3, request: ops, pause: abusePause},
		{name: "2 million schema violations", clients: 3, request: violation, pause: abusePause},
		{name: "a schema 4,000 deep", clients: 3, request: post(api.RouteWCL, string(deep)), pause: abusePause},
		{name: "32 MiB records through a Pipe", clients: 1, request: wide, pause: 3 * abusePause},
	}
}

func head(key, method, target string, length int) []byte {
	const format = "%s %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n"
	return fmt.Appendf(nil, format, method, target, key, length)
}

func get(target string) func(key string) net.Buffers {
	return func(key string) net.Buffers { return net.Buffers{head(key, http.MethodGet, target, 0)} }
}

func post(route, text string) func(key string) net.Buffers {
	body := []byte(text)
	return func(key string) net.Buffers { return net.Buffers{head(key, http.MethodPost, route, len(body)), body} }
}

// appendTo sends the same payload each time, as a new record.
func appendTo(feed, payload string) func(key string) net.Buffers {
	encoded, _ := json.Marshal([]byte(payload)) // bytes always encode
	return func(key string) net.Buffers {
		const format = `{"feed":%q,"request_id":%q,"writer_session_id":%q,"writer_epoch":1,"sequence":1,` +
			`"key_base64":"aw==","payload_base64":`
		start := fmt.Appendf(nil, format, feed, uuid.NewString(), uuid.NewString())
		length := len(start) + len(encoded) + 1
		return net.Buffers{head(key, http.MethodPost, api.RouteFeedAppend, length), start, encoded, {'}'}}
	}
}

// run goes on until ctx ends, and counts what came of the requests. Its clients take the gateways in turn.
func (a abuse) run(ctx context.Context, endpoints []string) map[string]int {
	var mu sync.Mutex
	outcomes := map[string]int{}
	var clients sync.WaitGroup
	for n := range a.clients {
		clients.Go(func() {
			pause := abusePause * time.Duration(n) / time.Duration(a.clients)
			for turn := n; process.Sleep(ctx, pause); turn++ {
				outcome := a.once(ctx, strings.TrimPrefix(endpoints[turn%len(endpoints)], "http://"))
				mu.Lock()
				outcomes[outcome]++
				mu.Unlock()
				pause = a.pause
			}
		})
	}
	clients.Wait()
	return outcomes
}

func (a abuse) once(ctx context.Context, addr string) (outcome string) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return "no connection"
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	request := a.request(abusingKey)
	if a.stalls {
		request = a.request(stallingKey)
	}
	_, _ = request.WriteTo(conn) // a refusal may come before all is sent
	if a.stalls {
		process.Sleep(ctx, stallFor)
		return "stalled"
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return "no answer"
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	return fmt.Sprint(response.StatusCode)
}
