package hongbao

import (
	"context"
	"iter"
	"time"
)

const pollInterval = 200 * time.Millisecond

// Page is one part of a list. It can be short, or even empty.
type Page[T any] struct {
	Items []T `json:"items"`
	// Next is the cursor of the next page. It is empty where the list ends, and never in the feed.
	Next string `json:"next"`
}

// A pageReader reads the page at a cursor, which is nil for the first.
type pageReader[T any] func(cursor *string) (*Page[T], error)

// items gives every item from the cursor on. An error is the last thing that it gives.
func items[T any](start *string, read pageReader[T]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for cursor := start; cursor == start || *cursor != ""; {
			page, err := read(cursor)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			cursor = &page.Next
		}
	}
}

// follow gives each page of the feed that has items, until ctx ends or a call fails.
func follow[T any](ctx context.Context, start *string, read pageReader[T]) iter.Seq2[*Page[T], error] {
	return func(yield func(*Page[T], error) bool) {
		for cursor := start; ; {
			page, err := read(cursor)
			if err != nil {
				yield(nil, err)
				return
			}
			cursor = Ptr(page.Next)
			if len(page.Items) == 0 {
				sleep(ctx, pollInterval) // If ctx ends, the next read says so.
			} else if !yield(page, nil) {
				return
			}
		}
	}
}

func wholeList[T any](page *Page[T], err error) ([]T, error) {
	if err != nil {
		return nil, err
	}
	return page.Items, nil
}
