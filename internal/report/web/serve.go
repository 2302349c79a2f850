// Package web is the live view of a run: metrics, health, a JSON status and a page.
package web

import (
	"context"
	"embed"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/framepipe/framepipe/internal/report"
)

//go:embed page
var page embed.FS

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Serve answers requests until ctx ends, and then returns nil. It closes the listener. The handler serves /events.
func Serve(ctx context.Context, listener net.Listener, run report.Provider, events http.Handler) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var meter meter
	go meter.follow(ctx, run)

	mux := routes(run, &meter)
	mux.Handle("/events", events)
	server := &http.Server{
		Handler:           guard(listener, mux),
		ReadHeaderTimeout: 5 * time.Second,
		ReadTimeout:       10 * time.Second,
		WriteTimeout:      30 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(listener); ctx.Err() == nil {
		return fmt.Errorf("the live view on %s has stopped: %w", listener.Addr(), err)
	}
	return nil
}

func routes(run report.Provider, meter *meter) *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("/metrics", metricsHandler(run))
	mux.Handle("/healthz", healthHandler(run))
	mux.Handle("/status", statusHandler(run, meter))
	mux.Handle("/frame", &pictures{run: run})
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, page, "page/index.html")
	})
	mux.Handle("/page/{file}", http.FileServerFS(page))
	return mux
}

func guard(listener net.Listener, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		switch {
		case !answersTo(listener, r.Host):
			http.Error(w, "on loopback, the live view answers only to localhost; to reach it by another name, give --listen a host", http.StatusForbidden)
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			header.Set("Allow", "GET, HEAD")
			http.Error(w, "the live view is read-only", http.StatusMethodNotAllowed)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
