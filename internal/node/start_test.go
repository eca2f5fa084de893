package node_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"livecube/internal/fault"
	"livecube/internal/node"
)

func TestAFolderThatLostItsCatalogIsRefused(t *testing.T) {
	config := node.Config{Data: t.TempDir(), Listen: "127.0.0.1:0", Log: slog.New(slog.DiscardHandler)}
	n, err := node.Start(t.Context(), config)
	if err == nil {
		err = n.Close(t.Context())
	}
	if err == nil {
		err = os.RemoveAll(filepath.Join(config.Data, "catalog"))
	}
	if err != nil {
		t.Fatal(err)
	}
	if _, err := node.Start(t.Context(), config); !fault.Is(err, fault.Corrupt) {
		t.Errorf("got %v", err)
	}
}
