package httpapi

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"livecube/internal/fault"
)

// checkLocal refuses what a foreign web page could make a local browser send.
// Such a request names the page in Origin or, after DNS rebinding, in Host.
func checkLocal(r *http.Request) error {
	if r.Host != "" && !isLoopback(&url.URL{Host: r.Host}) {
		return foreign("Host", r.Host)
	}
	for _, origin := range r.Header["Origin"] {
		if page, err := url.Parse(origin); err != nil || !isLoopback(page) {
			return foreign("Origin", origin)
		}
	}
	return nil
}

func isLoopback(u *url.URL) bool {
	name := u.Hostname()
	if strings.EqualFold(name, "localhost") {
		return true
	}
	address, err := netip.ParseAddr(name)
	return err == nil && address.IsLoopback()
}

func foreign(header, value string) error {
	return fault.New(fault.Forbidden, "%s %q is not this machine", header, value).
		WithHint("a server without credentials answers only to localhost, 127.0.0.1 and [::1]")
}
