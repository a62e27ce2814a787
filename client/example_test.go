package client_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/must"
	"github.com/tines/tines/service"
	"github.com/tines/tines/transport/links"
)

func Example() {
	socket, stop := startService()
	defer stop()

	ctx := context.Background()
	c := client.New(socket) // on a robot, "" finds the running service
	defer c.Close()
	if _, err := c.Observe(ctx, []byte("door/3"), []byte("open")); err != nil {
		log.Fatal(err)
	}
	fact, err := c.Belief(ctx, client.Question{Topic: []byte("door/")})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s says that %s is %s\n", fact.Name, fact.Topic, fact.Payload)
	// Output: r7 says that door/3 is open
}

// A reader that keeps its cursor gets each fact once. Watch resumes in the same way.
func ExampleClient_List() {
	socket, stop := startService()
	defer stop()

	ctx := context.Background()
	c := client.New(socket)
	defer c.Close()
	query := client.Query{Topic: []byte("gas/")}
	for _, reading := range []string{"3 ppm", "4 ppm"} {
		if _, err := c.Observe(ctx, []byte("gas/ch4"), []byte(reading)); err != nil {
			log.Fatal(err)
		}
		err := c.List(ctx, query, func(batch client.Batch) error {
			for _, fact := range batch.Facts {
				fmt.Printf("%s\n", fact.Payload)
			}
			query.After = batch.Cursor
			return nil
		})
		if err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// 3 ppm
	// 4 ppm
}

// startService stands in for `tines serve`, on a robot with no links.
func startService() (socket string, stop func()) {
	dir := must.Get(os.MkdirTemp("", "tines"))
	s := must.Get(service.Start(service.Config{
		Name: "r7", LogPath: filepath.Join(dir, "log"), SocketPath: filepath.Join(dir, "sock"), Links: []links.Config{},
	}, service.Options{}))
	return s.SocketPath(), func() {
		must.Do(s.Close())
		os.RemoveAll(dir)
	}
}
