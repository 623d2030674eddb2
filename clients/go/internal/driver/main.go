// The driver takes the client through the shared cases. tests/clients/README.md has its protocol.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"log"
	"net/http"
	"os"
	"sync"
	"time"

	"hongbao.invalid/hongbao"
)

// A step has the fields of every op.
type step struct {
	hongbao.NewEnvelope
	Op, User, Envelope, Token, Sale, Order string
	Secret, ID, Timestamp, Signature, Body string
	Key                                    *string
	Amount                                 int64
	Quantity, Limit                        *int64
	Users, HTTP                            []string
	Retries                                bool

	APIKey           string `json:"api_key"`
	TimeoutMs        int64  `json:"timeout_ms"`
	AttemptTimeoutMs int64  `json:"attempt_timeout_ms"`
}

type object = map[string]any

var client *hongbao.Client

func main() {
	input, output := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var next step
		err := input.Decode(&next)
		if err == io.EOF {
			return
		}
		if err == nil {
			err = output.Encode(report(next.take(context.Background())))
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}

func report(result any, err error) object {
	if err == nil {
		// The client leaves out a flag that is false.
		fields := map[string]json.RawMessage{"replayed": []byte("false")}
		encoded, err := json.Marshal(result)
		if err := errors.Join(err, json.Unmarshal(encoded, &fields)); err != nil {
			log.Fatal(err)
		}
		return object{"ok": fields}
	}
	var failure *hongbao.Error
	if !errors.As(err, &failure) {
		log.Fatal(err)
	}
	fields := object{"code": failure.Code}
	for name, text := range map[string]string{"idempotency_key": failure.IdempotencyKey, "envelope": failure.Envelope} {
		if text != "" {
			fields[name] = text
		}
	}
	return object{"error": fields}
}

func (s step) take(ctx context.Context) (any, error) {
	var key []hongbao.CallOption
	if s.Key != nil {
		key = append(key, hongbao.WithKey(*s.Key))
	}
	transfer := hongbao.Transfer{Amount: s.Amount, Reference: s.Reference}
	switch s.Op {
	case "open":
		return object{}, s.open()
	case "deposit":
		return client.Deposit(ctx, s.User, transfer, key...)
	case "withdraw":
		return client.Withdraw(ctx, s.User, transfer, key...)
	case "wallet":
		return client.Wallet(ctx, s.User)
	case "send":
		return client.Send(ctx, s.NewEnvelope, key...)
	case "check_send":
		return client.CheckSend(ctx, s.NewEnvelope)
	case "claim":
		return s.claim(ctx, s.User)
	case "crowd":
		return s.crowd(ctx), nil
	case "place_order":
		order := hongbao.NewOrder{User: s.User, Token: s.Token, Quantity: s.Quantity}
		return client.PlaceOrder(ctx, s.Sale, order, key...)
	case "confirm_order":
		return client.ConfirmOrder(ctx, s.Order)
	case "all_shares":
		shares := client.SharesSeq(ctx, s.Envelope, hongbao.SharesQuery{Limit: s.Limit})
		return drain("users", shares, func(share hongbao.Share) any { return share.User })
	case "all_entries_of":
		entries := client.EntriesSeq(ctx, s.User, hongbao.EntriesQuery{Limit: s.Limit})
		return drain("amounts", entries, func(entry hongbao.Entry) any { return entry.Amount })
	case "all_orders":
		orders := client.OrdersSeq(ctx, s.Sale, hongbao.OrdersQuery{User: &s.User, Limit: s.Limit})
		return drain("ids", orders, func(order hongbao.Order) any { return order.ID })
	case "verify_webhook":
		return s.verifyWebhook()
	}
	return nil, errors.New("no such op: " + s.Op)
}

func (s step) open() (err error) {
	if client != nil {
		client.Close()
	}
	client, err = hongbao.New(hongbao.Options{
		Addresses:      s.HTTP,
		APIKey:         s.APIKey,
		Timeout:        time.Duration(s.TimeoutMs) * time.Millisecond,
		AttemptTimeout: time.Duration(s.AttemptTimeoutMs) * time.Millisecond,
		NoRetries:      !s.Retries,
	})
	return err
}

func (s step) claim(ctx context.Context, user string) (*hongbao.Share, error) {
	return client.Claim(ctx, s.Envelope, hongbao.Claim{User: user, Token: s.Token, Passphrase: s.Passphrase})
}

func (s step) crowd(ctx context.Context) object {
	results := make([]object, len(s.Users))
	var claims sync.WaitGroup
	for index, user := range s.Users {
		claims.Add(1)
		go func() {
			defer claims.Done()
			results[index] = report(s.claim(ctx, user))
		}()
	}
	claims.Wait()
	return object{"results": results}
}

func (s step) verifyWebhook() (object, error) {
	verifier, err := hongbao.NewWebhookVerifier(s.Secret)
	if err != nil {
		return nil, err
	}
	header := http.Header{"Webhook-Id": {s.ID}, "Webhook-Timestamp": {s.Timestamp}, "Webhook-Signature": {s.Signature}}
	events, err := verifier.Verify(header, []byte(s.Body))
	if errors.Is(err, hongbao.ErrBadSignature) {
		return object{"valid": false}, nil
	}
	ids := []string{}
	for _, event := range events {
		ids = append(ids, event.ID)
	}
	return object{"valid": true, "ids": ids}, err
}

func drain[T any](name string, items iter.Seq2[T, error], field func(T) any) (object, error) {
	values := []any{}
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		values = append(values, field(item))
	}
	return object{name: values}, nil
}
