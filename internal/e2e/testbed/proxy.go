package testbed

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
)

// Proxy starts a TLS server in front of target. intercept sees each request
// first, and passes it on by calling next.
func Proxy(target string, intercept func(w http.ResponseWriter, r *http.Request, next http.Handler)) *httptest.Server {
	address, _ := url.Parse(target)
	next := httputil.NewSingleHostReverseProxy(address)
	quiet := log.New(io.Discard, "", 0)
	next.Transport, next.ErrorLog = Transport(), quiet
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { intercept(w, r, next) }))
	server.EnableHTTP2, server.Config.ErrorLog = true, quiet
	server.StartTLS()
	return server
}
