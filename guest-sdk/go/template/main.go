package main

import (
	"log"
	"strings"

	"skillhost"
)

type Params struct {
	Name string `json:"name"`
}

type Greeting struct {
	Greeting string `json:"greeting"`
}

func run(params Params) (Greeting, error) {
	name := strings.TrimSpace(params.Name)
	if name == "" {
		return Greeting{}, skillhost.Fail("Tell me whom to greet.")
	}
	log.Printf("greeting %s", name)
	return Greeting{Greeting: "Hello, " + name + "!"}, nil
}

func main() {
	skillhost.Run(run)
}
