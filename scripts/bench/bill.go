package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
)

const (
	chatLimit   = 10 * time.Minute
	resultBytes = 4000
)

// ledgerTool is what the scripted model calls in every turn. No message names it.
const ledgerTool = `{"name":"read_ledger","description":"Read one sheet of the ledger.",` +
	`"inputSchema":{"type":"object","properties":{"sheet":{"type":"integer"}},"required":["sheet"]},` +
	`"annotations":{"readOnlyHint":true,"openWorldHint":false}}`

// chatMessages keep changing the subject, which is the dear case for a host that picks tools by the message.
var chatMessages = []string{
	"Which files are in the reports directory?", "Open the pricing page in the browser",
	"Keep a note that the invoice is due on Friday", "Find the hiring plan in my workspace",
	"Good. Explain that more simply", "Which network requests failed?",
	"Rename budget.csv to budget-old.csv", "Type my address into the shipping form",
	"Who are the users of this workspace?", "Run a Lighthouse audit",
	"Link the supplier to the contract in memory", "Where are we so far?",
	"Show the directory tree of the project", "Resize the window to a phone's width",
	"Create a page for Monday's meeting", "Add 17 and 25",
	"Upload the logo to the site", "Why did that happen?",
	"Query the tasks database for overdue items", "Take a heap snapshot",
	"Replace the year in the licence file", "Accept the cookie dialog",
	"What do you remember about the supplier?", "Press Escape", "Shorter, please",
	"Read the comments on the plan", "Emulate a slow network",
	"How large is the archive, and when was it modified?", "Drag the card to the second column",
	"Append a paragraph to the meeting notes", "Go back to the previous page",
	"Make a directory for the exports", "Are you sure?",
	"Choose Norway in the dropdown", "Forget the observation about Friday",
	"List the open tabs", "Archive the old block",
	"Search for files that end in .log", "Hover over the account menu", "That is what I needed",
	"Evaluate a script that counts the links", "Update the title of the data source",
	"Compress the report with gzip", "Wait for the text Saved to appear",
	"Write the totals to totals.txt", "Move the plan under another parent page",
	"Show me the image in the assets directory", "Close the browser",
	"What is still left to do?", "Write a recap for the team",
}

// printBills has each program hold the same chat, and prints what it has cost after 1, 12 and all the turns.
func printBills(dir string, stub []string, programs []program, catalog []server, turns int) error {
	if catalog == nil {
		catalog = synthetic(6, 20)
	}
	const row = "paid on time, no remarks\n"
	ledger := server{
		Name:   "books",
		Tools:  []json.RawMessage{json.RawMessage(ledgerTool)},
		Result: strings.Repeat(row, resultBytes/len(row)),
	}
	servers, err := stubCommands(dir, stub, append(slices.Clone(catalog), ledger))
	if err != nil {
		return err
	}
	lengths := slices.Compact([]int{1, min(12, turns), turns})
	fmt.Print("| KB billed |")
	for _, length := range lengths {
		fmt.Printf(" %s |", textutil.Count(length, "turn"))
	}
	fmt.Printf(" Tools listed | Requests | Cache lost |\n|---|%s\n", strings.Repeat("--:|", len(lengths)+3))
	for i, p := range programs {
		if p.chat == nil {
			continue
		}
		got, err := holdChat(p, job{home: filepath.Join(dir, strconv.Itoa(i)), servers: servers}, chatMessages[:turns])
		if err != nil && !slices.Contains(peerNames(), p.name) {
			return err
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, "warning: the bill:", err)
			continue
		}
		fmt.Printf("| %s |", p.name)
		for _, length := range lengths {
			fmt.Printf(" %.0f |", got.afterTurn[length-1]/1000)
		}
		fmt.Printf(" %d | %d | %d |\n", got.tools, got.requests, got.lost)
	}
	fmt.Println()
	return nil
}

// stubCommands writes a file for each server, and returns the commands that serve them, by name.
func stubCommands(dir string, stub []string, servers []server) (map[string][]string, error) {
	commands := map[string][]string{}
	for i, server := range servers {
		path := filepath.Join(dir, fmt.Sprintf("%d.json", i))
		if err := store.Write(path, rawjson.Encode(server)); err != nil {
			return nil, err
		}
		commands[server.Name] = append(slices.Clone(stub), path)
	}
	return commands, nil
}

// holdChat fails unless p ends every turn, having brought back every result.
func holdChat(p program, j job, messages []string) (bill, error) {
	if err := os.MkdirAll(j.home, 0o700); err != nil {
		return bill{}, err
	}
	ctx, cancel := context.WithTimeoutCause(context.Background(), chatLimit, fmt.Errorf("it took over %s", chatLimit))
	defer cancel()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	model := newChatModel(messages, fail)
	endpoint := httptest.NewServer(model)
	defer endpoint.Close()
	j.url = endpoint.URL + "/v1"
	err := p.chat(ctx, chat{program: p, job: j, messages: messages, answered: model.answered})
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	model.mu.Lock()
	defer model.mu.Unlock()
	ended := len(model.bill.afterTurn)
	if err == nil && ended < len(messages) {
		err = errors.New("it stopped early")
	}
	if err != nil {
		return bill{}, fmt.Errorf("%s, after %s: %w", p.name, textutil.Count(ended, "turn"), err)
	}
	return model.bill, nil
}
