package process

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASiteServesOnlyItsOwnNamesAndPages(t *testing.T) {
	loopback := Site{Loopback: true, Hosts: []string{"Dev.Example"}}
	container, unnamed := Site{}, Site{AnyHost: true}
	for _, c := range []struct {
		site                    Site
		host, origin, fetchSite string
		served                  bool
	}{
		{loopback, "127.0.0.1:7071", "", "", true},
		{loopback, "[::1]:7071", "", "", true},
		{loopback, "LOCALHOST.", "", "", true},
		{loopback, "app.localhost:7071", "", "", true},
		{loopback, "dev.example:7071", "", "", true},
		{loopback, "", "", "", true},
		{loopback, "page.example:7071", "", "", false},
		{loopback, "page.example:7071", "http://page.example:7071", "same-origin", false},
		{loopback, "localhost.page.example", "", "", false},
		{loopback, "127.0.0.1.page.example", "", "", false},
		{loopback, "192.0.2.1:7071", "", "", false},
		{loopback, "gateway-1:7070", "", "", false},

		{loopback, "127.0.0.1:7071", "http://127.0.0.1:7071", "", true},
		{loopback, "127.0.0.1:7071", "http://localhost:8080", "same-origin", true},
		{loopback, "127.0.0.1:7071", "http://127.0.0.1:3000", "same-site", false},
		{loopback, "127.0.0.1:7071", "https://page.example", "", false},
		{loopback, "127.0.0.1:7071", "https://page.example", "same-origin", false},
		{loopback, "", "null", "", false},

		{container, "gateway-1:7070", "", "", true},
		{container, "192.0.2.1:7070", "", "", true},
		{container, "page.example:7071", "", "", false},

		{unnamed, "events.example", "", "", true},
		{unnamed, "10.0.0.1:7070", "https://events.example", "same-origin", true},
		{unnamed, "events.example", "https://page.example", "cross-site", false},
	} {
		request := httptest.NewRequest(http.MethodGet, "/", nil)
		request.Host = c.host
		request.Header.Set("Origin", c.origin)
		request.Header.Set("Sec-Fetch-Site", c.fetchSite)
		served := false
		answer := httptest.NewRecorder()
		c.site.Guard(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { served = true })).
			ServeHTTP(answer, request)
		assert.Equal(t, c.served, served, "%+v", c)
		assert.Equal(t, c.served, answer.Code == http.StatusOK, "%+v", c)
	}
}
