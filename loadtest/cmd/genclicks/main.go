// Command genclicks writes the clicks workload to standard output as JSON lines.
package main

import (
	"flag"
	"log"
	"os"

	"livecube/loadtest/clicks"
)

func main() {
	var c clicks.Config
	flag.Int64Var(&c.Events, "events", 10_000_000, "how many events to spread over 14 days")
	flag.Int64Var(&c.Users, "users", 0, "the population to draw from (default: in proportion to the events)")
	flag.Uint64Var(&c.Seed, "seed", 1, "the seed of the stream")
	flag.Parse()
	if err := clicks.New(c).WriteLines(os.Stdout, c.Events); err != nil {
		log.Fatal(err)
	}
}
