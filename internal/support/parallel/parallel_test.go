package parallel

import (
	"errors"
	"fmt"
	"testing"
)

func TestMapKeepsOrderAndReturnsTheEarliestError(t *testing.T) {
	items := make([]int, 1000)
	for i := range items {
		items[i] = i
	}
	doubled, err := Map(items, 16, func(i int) (int, error) { return 2 * i, nil })
	if err != nil || doubled[0] != 0 || doubled[999] != 1998 {
		t.Fatalf("got %v, %v", doubled, err)
	}
	for range 50 {
		_, err := Map(items, 16, func(i int) (int, error) {
			if i >= 300 {
				return 0, errors.New(fmt.Sprint(i))
			}
			return i, nil
		})
		if err == nil || err.Error() != "300" {
			t.Fatalf("got %v", err)
		}
	}
}
