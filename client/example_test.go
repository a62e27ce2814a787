package client_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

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

// A reader that saves its Place obeys each order once, even if the log is wiped.
func ExamplePlace() {
	socket, stop := startService()
	defer stop()
	file := filepath.Join(filepath.Dir(socket), "orders.cursor")

	ctx := context.Background()
	c := client.New(socket)
	defer c.Close()
	for _, goal := range []string{"dock 2", "shaft 5"} {
		if _, err := c.Send(ctx, "r7", time.Hour, []byte("task/goto"), []byte(goal)); err != nil {
			log.Fatal(err)
		}
		place, err := client.LoadPlace(file)
		if err != nil {
			log.Fatal(err)
		}
		inbox := client.Query{Filter: client.Filter{Select: client.Inbox}, After: place.Cursor}
		err = c.List(ctx, inbox, func(batch client.Batch) error {
			for _, order := range place.Take(batch) {
				fmt.Printf("going to %s\n", order.Payload)
			}
			return place.Save(file)
		})
		if err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// going to dock 2
	// going to shaft 5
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
