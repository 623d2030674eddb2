// The benchmark prints claims a second on one envelope, for callers that each wait for their answer.
package main

import (
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"log"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"hongbao.invalid/hongbao"
)

const shares = 5_000_000

func main() {
	secs := flag.Float64("secs", 5, "how long each measurement takes")
	flag.Parse()
	client := must(hongbao.New(hongbao.Options{
		Addresses: []string{os.Getenv("HONGBAO_HTTP")},
		APIKey:    os.Getenv("HONGBAO_API_KEY"),
	}))
	duration := time.Duration(*secs * float64(time.Second))
	measure(client, 1, duration/5) // Warms the daemon and the database.
	for _, callers := range []int{1, 256} {
		fmt.Printf("Go, %3d at once: %6.0f claims a second\n", callers, measure(client, callers, duration))
	}
}

func measure(client *hongbao.Client, callers int, duration time.Duration) float64 {
	ctx := context.Background()
	terms := hongbao.NewEnvelope{Sender: "bench", Total: 100 * shares, Count: shares, PaymentID: hongbao.Ptr(rand.Text())}
	envelope := must(client.Send(ctx, terms))

	var claims, amount atomic.Int64
	var running sync.WaitGroup
	start := time.Now()
	for range callers {
		running.Add(1)
		go func() {
			defer running.Done()
			for time.Since(start) < duration {
				claim := hongbao.Claim{User: strconv.FormatInt(claims.Add(1), 10), Token: envelope.Token}
				amount.Add(must(client.Claim(ctx, envelope.ID, claim)).Amount)
			}
		}()
	}
	running.Wait()
	elapsed := time.Since(start)

	stored := must(client.Envelope(ctx, envelope.ID))
	if stored.ClaimedCount != claims.Load() || stored.ClaimedAmount != amount.Load() {
		log.Fatal("the daemon's shares differ from those that the callers got")
	}
	return float64(claims.Load()) / elapsed.Seconds()
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
