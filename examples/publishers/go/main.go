// This program adds a corpus and prints its run's id. Its arguments are
// NATS_URL RECIPE NAME PATH.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/nats-io/nats.go"
)

func main() {
	if len(os.Args) != 5 {
		log.Fatal("give NATS_URL RECIPE NAME PATH")
	}
	if err := publish(os.Args[1], os.Args[2], os.Args[3], os.Args[4]); err != nil {
		log.Fatal(err)
	}
}

func publish(url, recipe, name, path string) error {
	conn, err := nats.Connect(url)
	if err != nil {
		return err
	}
	defer conn.Close()
	message, err := json.Marshal(map[string]any{"recipe": recipe, "corpus": map[string]any{"name": name, "path": path}})
	if err != nil {
		return err
	}
	reply, err := conn.Request("nuruk.corpus.added", message, 5*time.Minute)
	if err != nil {
		return err
	}
	var answer struct {
		Accepted    bool
		Run, Reason string
	}
	if err := json.Unmarshal(reply.Data, &answer); err != nil {
		return err
	} else if !answer.Accepted {
		return errors.New(answer.Reason)
	}
	fmt.Println(answer.Run)
	return nil
}
