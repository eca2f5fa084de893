package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"livecube/cubing/model"
	"livecube/internal/fault"
	"livecube/internal/secret"
)

const (
	// fetchWait is how long a broker may hold a fetch that has nothing to return.
	// It does not delay records, but a new partition waits that long for its
	// first fetch.
	fetchWait = 100 * time.Millisecond
	// adminRetries is low so that a request fails with its cause, not with its
	// deadline. The surveyor tries again anyway.
	adminRetries = 2
	adminBackoff = 50 * time.Millisecond
)

// clients are a source's connections. A broker answers each connection in order,
// so the consumer only fetches and the reporter only commits: neither can then
// hold up the requests of admin, for which queries wait.
type clients struct {
	consumer, reporter, admin *kgo.Client
	meter                     *meter
	brokers                   string
	encrypted                 bool
	// cutOff says that the broker answered the last credentials by hanging up.
	cutOff atomic.Bool
	// lastDial is the consumer's. It tries again in silence, so a password that has
	// gone bad would not show while admin still has its connections.
	lastDial dialWatch
}

// dialWatch remembers how a client's last attempt to connect ended.
type dialWatch struct{ atomic.Pointer[dial] }

type dial struct {
	at  time.Time
	err error
}

// OnBrokerConnect implements kgo.HookBrokerConnect.
func (w *dialWatch) OnBrokerConnect(_ kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	w.Store(&dial{time.Now(), err})
}

// consumerRefusal returns why the consumer is being kept out, if it is.
func (c *clients) consumerRefusal(topic string) error {
	last := c.lastDial.Load()
	if last == nil || last.err == nil || time.Since(last.at) > dialTimeout {
		return nil
	}
	if what, _ := c.refusal(topic, last.err); what == "" && !fault.Is(last.err, fault.Unavailable) {
		return nil // a broker that is merely away may have handed its partitions on
	}
	return last.err
}

func connect(config *model.Source, secrets secret.Reader) (_ *clients, err error) {
	c, pools := &clients{brokers: strings.Join(config.Brokers, ", "), encrypted: config.TLS != nil}, new(pools)
	shared := ClientOptions(config, secrets)
	open := func(options ...kgo.Opt) (client *kgo.Client) {
		if err == nil {
			client, err = kgo.NewClient(slices.Concat(shared, options)...)
		}
		return client
	}
	c.admin = open(
		kgo.RequestRetries(adminRetries),
		kgo.RetryBackoffFn(func(int) time.Duration { return adminBackoff }),
		kgo.WithPools(pools),
		kgo.MaxDecompressBatchBytes(maxBatchBytes),
		kgo.WithHooks(c),
	)
	if err != nil {
		return nil, err
	}
	// Only a client can give franz-go's decompressor a limit on a batch.
	c.meter = &meter{Decompressor: c.admin.OptValue(kgo.WithDecompressor).(kgo.Decompressor), pools: pools}
	c.reporter = open(kgo.RequestRetries(adminRetries))
	c.consumer = open(
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchMaxWait(fetchWait),
		kgo.FetchMaxBytes(minFetchBytes),
		kgo.FetchMaxPartitionBytes(maxFetchBytes),
		kgo.MetadataMinAge(surveyEvery), // follows a leader that has moved
		kgo.WithPools(pools),
		kgo.WithDecompressor(c.meter),
		kgo.WithHooks(c.meter, c, &c.lastDial),
	)
	if err != nil {
		c.disconnect()
		return nil, err
	}
	return c, nil
}

func (c *clients) disconnect() {
	for _, client := range []*kgo.Client{c.consumer, c.reporter, c.admin} {
		if client != nil {
			client.Close()
		}
	}
}

// OnBrokerRead implements kgo.HookBrokerRead.
func (c *clients) OnBrokerRead(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, err error) {
	if key == kmsg.SASLAuthenticate.Int16() || err != nil {
		c.cutOff.Store(key == kmsg.SASLAuthenticate.Int16() && errors.Is(err, io.EOF))
	}
}

// explain words the failure of a request about a topic. All are tried again.
func (c *clients) explain(topic string, err error) *fault.Error {
	if err == nil {
		return nil
	}
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return known
	}
	if what, hint := c.refusal(topic, err); what != "" {
		return fault.New(fault.Unavailable, "Kafka at %s %s: %w", c.brokers, what, err).WithHint("%s The cube keeps trying.", hint)
	}
	if _, fromBroker := errors.AsType[*kerr.Error](err); fromBroker {
		return fault.New(fault.Unavailable, "Kafka at %s cannot serve the topic %q: %w", c.brokers, topic, err)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = errNoAnswer
	}
	unreachable := fault.New(fault.Unavailable, "Kafka at %s is unreachable: %w", c.brokers, err)
	if c.encrypted && errors.Is(err, errNoAnswer) {
		return unreachable.WithHint("A port that does not speak TLS may also stay silent.")
	}
	return unreachable
}

// refusal recognises the failures of TLS, of SASL and of access rights.
func (c *clients) refusal(topic string, err error) (what, hint string) {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	_, hungUp := errors.AsType[*kgo.ErrFirstReadEOF](err)
	network, _ := errors.AsType[*net.OpError](err)
	switch {
	case untrusted:
		return "has a certificate that is not trusted", "Check ca and server_name under tls in the cube's source."
	case notTLS || errors.Is(err, errHandshakeCut):
		return "does not seem to speak TLS", "Check the port, and tls in the cube's source."
	case network != nil && network.Op == "remote error": // a TLS alert
		return "refused the TLS connection", "Check cert and key under tls in the cube's source."
	case errors.Is(err, kerr.UnsupportedSaslMechanism), errors.Is(err, kerr.IllegalSaslState):
		return "does not take this kind of authentication", "Check the port, and the mechanism under sasl in the cube's source."
	case errors.Is(err, kerr.SaslAuthenticationFailed), errors.Is(err, errTokenRefused), c.cutOff.Load() && (hungUp || errors.Is(err, io.EOF)):
		return "refused the credentials, so authentication failed", "Check sasl in the cube's source, and the secrets that it names."
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return fmt.Sprintf("does not let this user read the topic %q", topic), "Allow the user to Describe and Read it."
	case hungUp:
		return "is unreachable", "If the brokers need TLS or SASL, add tls or sasl to the cube's source."
	}
	return "", ""
}
