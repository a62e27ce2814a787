package logstore_test

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/tines/tines"
	"github.com/tines/tines/store/logstore"
)

// A node on a log remembers, in each run, what it wrote in the last.
func Example() {
	dir, err := os.MkdirTemp("", "tines")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	run := func(state string) error {
		disk, err := logstore.Open(filepath.Join(dir, "log"), logstore.Options{})
		if err != nil {
			return err
		}
		_, known := disk.Downtime()
		node, err := tines.NewNode(tines.Config{ID: tines.NodeID{7}, Store: disk, FirstSeq: disk.FirstSeq(), DowntimeUnknown: !known})
		if err != nil {
			return errors.Join(err, disk.Close())
		}
		if fact, ok := node.Belief(disk.Now(), []byte("door/3"), tines.LatestWins); ok {
			fmt.Printf("the door was %s\n", fact.Payload)
		}
		_, err = node.Observe(disk.Now(), []byte("door/3"), []byte(state))
		return errors.Join(err, node.Sync(disk.Now()), disk.Close())
	}
	for _, state := range []string{"open", "closed", "locked"} {
		if err := run(state); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// the door was open
	// the door was closed
}
