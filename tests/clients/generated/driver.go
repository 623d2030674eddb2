// Driver uses the Go client that openapi-generator makes. It prints expected.txt.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"net/http"
	"os"
	"slices"
	"time"

	api "example.com/shop/hongbao"
)

const (
	sender = "go 红/包"
	total  = 1_000_000_000_000_000
)

var (
	client = newClient()
	ctx    = context.WithValue(context.Background(), api.ContextAccessToken, os.Getenv("HONGBAO_API_KEY"))
)

func newClient() *api.APIClient {
	settings := api.NewConfiguration()
	settings.Servers = api.ServerConfigurations{{URL: os.Getenv("HONGBAO_URL")}}
	return api.NewAPIClient(settings)
}

func must[T any](answer T, _ *http.Response, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return answer
}

func send() *api.SendResult {
	deposit := client.WalletsAPI.Deposit(ctx, sender).IdempotencyKey("go-deposit")
	fmt.Printf("deposit: balance %d\n", must(deposit.Transfer(api.Transfer{Amount: total}).Execute()).Balance)

	terms := api.EnvelopeInput{Sender: sender, Total: total, Count: 2}
	terms.SetSplit(api.SPLIT_EQUAL)
	request := client.EnvelopesAPI.Send(ctx).EnvelopeInput(terms)
	dry := must(request.DryRun(true).Execute())
	fmt.Printf("dry run: total %d, has id %t\n", dry.Total, dry.HasId())
	request = request.IdempotencyKey("go-send")
	sent, again := must(request.Execute()), must(request.Execute())
	fmt.Printf("send: %s, same id again %t\n", sent.GetState(), again.GetId() == sent.GetId())
	return sent
}

func claim(id, token string) {
	request := client.EnvelopesAPI.Claim(ctx, id).Claim(api.Claim{User: "ann", Token: token})
	share, again := must(request.Execute()), must(request.Execute())
	fmt.Printf("claim: %d, same id again %t\n", share.Amount, again.Id == share.Id)

	batch := api.Batch{Claims: []api.BatchClaim{
		{Envelope: id, User: "bob", Token: token},
		{Envelope: id, User: "ann", Token: token},
		{Envelope: id, User: "cy", Token: "wrong"},
	}}
	results := must(client.EnvelopesAPI.ClaimMany(ctx).Batch(batch).Execute()).Results
	won, repeat, refused := results[0], results[1], results[2]
	fmt.Printf("batch: %d replayed %t, replayed %t, %s\n", *won.Amount, *won.Replayed, *repeat.Replayed, *refused.Code)

	_, _, err := request.Claim(api.Claim{User: "cy", Token: token}).Execute()
	var refusal *api.GenericOpenAPIError
	if errors.As(err, &refusal) {
		problem := refusal.Model().(api.Problem)
		fmt.Printf("refusal: %d %s\n", problem.Status, problem.Code)
	}
	shown := must(client.EnvelopesAPI.Envelope(ctx, id).Execute())
	fmt.Printf("envelope: %s, claimed %d\n", shown.State, shown.ClaimedAmount)
}

func sell() string {
	sales := client.SalesAPI
	terms := api.NewSaleInput(5)
	terms.SetPerUserLimit(math.MaxUint32)
	sale := must(sales.CreateSale(ctx).IdempotencyKey("go-sale").SaleInput(*terms).Execute())
	order := api.OrderInput{User: "ann", Token: sale.GetToken()}
	held := must(sales.PlaceOrder(ctx, sale.Id).IdempotencyKey("go-order").OrderInput(order).Execute())
	bought := must(sales.ConfirmOrder(ctx, sale.Id, held.Id).Execute())
	fmt.Printf("sale: limit %d, %s, %s\n", sale.PerUserLimit, held.State, bought.State)
	found := must(sales.FindSales(ctx).State(api.SEARCHSTATE_OPEN).Execute()).Items
	fmt.Printf("search: found %t\n", slices.ContainsFunc(found, func(it api.Sale) bool { return it.Id == sale.Id }))
	return sale.Id
}

func awaitEvent(isWanted func(api.Event) bool) api.EventKind {
	for {
		events := must(client.WalletsAPI.Events(ctx).Limit(1000).Execute()).Items
		if index := slices.IndexFunc(events, isWanted); index >= 0 {
			return events[index].Kind
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func main() {
	sent := send()
	claim(sent.GetId(), sent.GetToken())
	sale := sell()
	finished := awaitEvent(func(it api.Event) bool { return it.GetEnvelope() == sent.GetId() && !it.HasAmount() })
	confirmed := awaitEvent(func(it api.Event) bool { return it.GetSale() == sale && it.GetSequence() == 2 })
	fmt.Printf("feed: %s, %s\n", finished, confirmed)
}
