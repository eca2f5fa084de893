package coord

import (
	"encoding/binary"
	"encoding/json"
	"hash/crc32"

	"livecube/internal/fault"
)

// FormatVersion starts every log entry and snapshot. docs/formats.md has the layout.
const FormatVersion = 1

const frameHeader = 1 + 4 + 4

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// frame encodes a document, and raw bytes that would cost too much as JSON.
func frame(document any, raw []byte) ([]byte, error) {
	text, err := json.Marshal(document)
	if err != nil {
		return nil, err
	}
	data := append(append(make([]byte, frameHeader, frameHeader+len(text)+len(raw)), text...), raw...)
	binary.LittleEndian.PutUint32(data[5:], uint32(len(text)))
	data[0] = FormatVersion
	binary.LittleEndian.PutUint32(data[1:], crc32.Checksum(data[5:], castagnoli))
	return data, nil
}

func unframe(data []byte, document any) (raw []byte, err error) {
	if len(data) > 0 && data[0] != FormatVersion {
		return nil, fault.New(fault.Corrupt, "the catalog has format version %d, and this livecube reads version %d", data[0], FormatVersion)
	}
	if len(data) < frameHeader || binary.LittleEndian.Uint32(data[1:]) != crc32.Checksum(data[5:], castagnoli) {
		return nil, fault.New(fault.Corrupt, "the catalog is damaged: a checksum does not match")
	}
	end := min(frameHeader+int(binary.LittleEndian.Uint32(data[5:])), len(data))
	if err := json.Unmarshal(data[frameHeader:end], document); err != nil {
		return nil, fault.New(fault.Corrupt, "the catalog is damaged: %w", err)
	}
	return data[end:], nil
}

func (c Command) encode() ([]byte, error) {
	if c.AppendIDs == nil {
		return frame(c, nil)
	}
	bare, values := *c.AppendIDs, c.AppendIDs.Batch.Values
	bare.Batch.Values, c.AppendIDs = nil, &bare
	return frame(c, values)
}

func decodeCommand(data []byte) (*Command, error) {
	var c Command
	raw, err := unframe(data, &c)
	if c.AppendIDs != nil {
		c.AppendIDs.Batch.Values = raw
	}
	return &c, err
}

func decodeState(data []byte) (*State, error) {
	s := NewState()
	if _, err := unframe(data, s); err != nil {
		return nil, err
	}
	for _, receipt := range s.Receipts {
		s.receipts[receiptKey{receipt.Table, receipt.Key}] = receipt
	}
	return s, nil
}
