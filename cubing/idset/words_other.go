//go:build !amd64

package idset

var (
	combine     = portableCombine
	countCommon = portableCountCommon
	listBits    = portableListBits
	setRuns     = portableSetRuns
)
