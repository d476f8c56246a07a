package main

import (
	"bytes"
	"fmt"
	"math/rand"
	"os"
	"time"

	"skillhost"
)

type Params struct {
	Op, Text string
	Flag     bool
	Nested   struct{ List []float64 }
}

func run(params Params) (any, error) {
	switch params.Op {
	case "echo":
		number := params.Nested.List[1]
		return map[string]any{"text": params.Text, "number": number, "flag": params.Flag}, nil
	case "fail":
		return nil, fmt.Errorf("wrapped: %w", skillhost.Fail("%s", params.Text))
	case "spin":
		for {
		}
	case "allocate":
		return len(bytes.Repeat([]byte{1}, 20<<20)), nil
	case "print":
		fmt.Println(params.Text)
		return nil, nil
	case "env":
		if value, found := os.LookupEnv(params.Text); found {
			return value, nil
		}
		return nil, nil
	case "read":
		content, err := os.ReadFile(params.Text)
		return string(content), err
	case "random":
		return rand.Float64(), nil
	case "now":
		return time.Now().Unix(), nil
	}
	panic(params.Text)
}

func main() {
	skillhost.Run(run)
}
