package demo

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"agentchat/internal/tools"
	"agentchat/internal/tools/offer"
)

const aTicket = `{"subject":"s","description":"d"}`

func sampleStore(t *testing.T) (*Demo, string) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/tickets-v1")); err != nil {
		t.Fatal(err)
	}
	return open(t, Options{Tickets: dir}), dir
}

func TestFormatOneOpens(t *testing.T) {
	d, _ := sampleStore(t)
	content, err := d.tickets.template().Read("tk-1001")
	want := `{"ticketId":"TK-1001","status":"open","subject":"包裹破损","description":"A-1021 arrived broken","created":"2026-01-05T09:30:00Z"}`
	if string(content.Data) != want {
		t.Error(string(content.Data), err)
	}
	if got := field(call(t, d, "createTicket", aTicket), "ticketId"); got != "TK-1003" {
		t.Error(got)
	}
	for _, id := range []string{"TK-9", "counter", "../TK-1001"} {
		if _, err := d.tickets.template().Read(id); !errors.Is(err, offer.ErrNotFound) {
			t.Error(id, err)
		}
	}
}

func TestTheTranscriptIsStoredAndNeverServed(t *testing.T) {
	d, dir := sampleStore(t)
	result := d.Escalate().Run(t.Context(), tools.Call{Caller: &tools.Caller{Transcript: func() string { return "my private words" }}, Args: json.RawMessage(`{"reason":"angry"}`)})
	id := field(result, "ticketId")
	if stored, err := os.ReadFile(filepath.Join(dir, id+".json")); !strings.Contains(string(stored), "private") {
		t.Error(string(stored), err)
	}
	one, _ := d.tickets.template().Read(id)
	all, _ := d.tickets.queueResource().Read()
	for _, served := range []string{result.String(), string(one.Data), string(all.Data)} {
		if strings.Contains(served, "private") || !strings.Contains(served, "TK-1003") {
			t.Error(served)
		}
	}
}

func TestALostCounterRepeatsNoID(t *testing.T) {
	for _, counter := range []string{`{"version":1,"data":0}`, `{"version":1,"data":1001}`, "", "\x00\x00", `{"version":1,"da`, `[]`, `{}`, `{"version":1,"data":"x"}`, `{"version":1,"data":9223372036854775807}`} {
		d, dir := sampleStore(t)
		write(t, dir, "counter.json", counter)
		if got := field(call(t, d, "createTicket", aTicket), "ticketId"); got != "TK-1003" {
			t.Error(got)
		}
	}
}

func TestOneBadTicketDoesNotHideTheRest(t *testing.T) {
	d, dir := sampleStore(t)
	write(t, dir, "TK-1003.json", `{"vers`)
	write(t, dir, "TK-1004.json", `{"version":2}`)
	write(t, dir, "TK-1005.json", `{"version":1,"data":{"ticketId":"TK-1005","status":"closed"}}`)
	got, err := d.tickets.queue()
	if notes := fmt.Sprint(got.Notes); err != nil || len(got.Tickets) != 2 || !strings.Contains(notes, "damaged") || !strings.Contains(notes, "upgrade") {
		t.Error(got, err)
	}
}

// The test runs itself as several processes that file tickets until they are killed.
func TestProcessesShareTheStoreAndAKillLosesNothing(t *testing.T) {
	const variable = "TICKETS_TEST_STORE"
	if dir := os.Getenv(variable); dir != "" {
		for d := open(t, Options{Tickets: dir}); ; {
			fmt.Println(field(call(t, d, "createTicket", aTicket), "ticketId"))
		}
	}
	dir := t.TempDir()
	var told sync.Map
	var hosts sync.WaitGroup
	for range 4 {
		host := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		host.Env = append(os.Environ(), variable+"="+dir)
		out, err := host.StdoutPipe()
		if err := errors.Join(err, host.Start()); err != nil {
			t.Fatal(err)
		}
		hosts.Go(func() {
			count := 0
			for lines := bufio.NewScanner(out); lines.Scan(); {
				if _, repeated := told.LoadOrStore(lines.Text(), true); repeated {
					t.Errorf("%q was given twice", lines.Text())
				}
				if count++; count == 20 {
					_ = host.Process.Kill()
				}
			}
			if err := host.Wait(); count < 20 {
				t.Errorf("a host ended after %d tickets: %v", count, err)
			}
		})
	}
	hosts.Wait()
	store := &tickets{dir: dir}
	for id := range told.Range {
		if _, err := store.get(id.(string)); err != nil {
			t.Error(err)
		}
	}
	if all, err := store.queue(); err != nil || strings.Contains(fmt.Sprint(all.Notes), "damaged") {
		t.Error(all.Notes, err)
	}
}
