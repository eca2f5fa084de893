package secret

import (
	"net/netip"
	"net/url"
)

// Endpoint is what an HTTP address means for the secrets that are sent to it.
type Endpoint struct {
	// Private says that the way there is encrypted, or stays on this machine.
	Private bool
	// HasCredentials says that the address itself holds some.
	HasCredentials bool
}

// ParseEndpoint reports false for anything but an http or https address. It
// returns no error, which would quote the address.
func ParseEndpoint(text string) (Endpoint, bool) {
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || address.Scheme != "https" && address.Scheme != "http" {
		return Endpoint{}, false
	}
	ip, _ := netip.ParseAddr(address.Hostname())
	return Endpoint{
		Private:        address.Scheme == "https" || address.Hostname() == "localhost" || ip.IsLoopback(),
		HasCredentials: address.User != nil || address.Query().Has("client_secret"),
	}, true
}
