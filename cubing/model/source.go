package model

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"livecube/cubing/value"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

var (
	sourceFormats = []string{"json", "csv", "avro", "protobuf"}
	topicName     = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`) // Kafka's rule
	brokerAddress = regexp.MustCompile(`^([\w.-]+|\[[\w:.%]+\])(:\d{1,5})?$`)
)

func (b *builder) readSource(root *node) error {
	n := root.get("source")
	if n == nil {
		return nil
	}
	if err := n.checkKeys("source", "kafka", "format", "registry", "filter"); err != nil {
		return err
	}
	b.Source = &Source{Format: sourceFormats[0]}
	if err := b.readFormat(n.get("format")); err != nil {
		return err
	}
	kafka, err := n.require("source", "kafka")
	if err != nil {
		return err
	}
	if err := kafka.checkKeys("kafka", "brokers", "topic", "topics", "start", "group", "tls", "sasl"); err != nil {
		return err
	}
	if b.Source.Brokers, err = readBrokers(kafka); err != nil {
		return err
	}
	if b.Source.Topics, err = readTopics(kafka); err != nil {
		return err
	}
	if err := b.readConnection(kafka); err != nil {
		return err
	}
	if b.Source.Registry, err = b.readRegistry(n); err != nil {
		return err
	}
	return b.readStart(kafka.get("start"))
}

func (b *builder) readFormat(n *node) error {
	if n == nil {
		return nil
	}
	switch format, err := n.scalar("format"); {
	case err != nil:
		return err
	case slices.Contains(sourceFormats, format):
		b.Source.Format = format
		return nil
	default:
		nearest, _ := fault.Nearest(format, sourceFormats)
		return n.errorf("unknown source format %q; the nearest valid one is %q", format, nearest)
	}
}

// readBrokers also takes addresses joined by commas, as Kafka's own tools do.
func readBrokers(kafka *node) ([]string, error) {
	n, err := kafka.require("kafka", "brokers")
	if err != nil {
		return nil, err
	}
	texts, err := n.scalars("brokers")
	if err != nil {
		return nil, err
	}
	brokers := strings.Split(strings.Join(texts, ","), ",")
	for i := range brokers {
		if brokers[i] = strings.TrimSpace(brokers[i]); !brokerAddress.MatchString(brokers[i]) {
			return nil, n.errorf("%q is not a broker's address", brokers[i]).WithHint("Write host:port, as in [localhost:9092].")
		}
	}
	return brokers, nil
}

func (b *builder) readStart(n *node) error {
	if n == nil {
		return nil
	}
	start, err := n.scalar("start")
	if b.Source.StartLatest = start == "latest"; err != nil || start == "latest" || start == "earliest" {
		return err
	}
	at := vector.New(vector.Timestamptz.Type(), 1)
	parser, err := value.NewParser(at.Type, value.Options{Zone: b.Zone, Lenient: true})
	if err != nil || parser.Append(at, []byte(start)) != nil {
		return n.errorf("start must be earliest, latest or a time such as 2026-03-02T09:00:00Z, not %q", start)
	}
	b.Source.StartTime = time.UnixMicro(at.Ints[0]).UTC()
	return nil
}
