package upload

import (
	"context"

	"livecube/internal/fault"
)

func (l *loader) readParquet(context.Context, content) error {
	return fault.New(fault.NotSupported, "loading Parquet is not supported yet")
}

func (l *loader) readArrow(context.Context, content) error {
	return fault.New(fault.NotSupported, "loading Arrow is not supported yet")
}
