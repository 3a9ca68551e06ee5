package mcpbridge

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
)

// A script is what a stub server offers and how it misbehaves. JSON is kept as text, so that it arrives as written.
type script struct {
	Name     string
	Protocol string
	Can      string            // capabilities
	Tools    []string          // definitions
	Does     map[string]action // by tool name; the default echoes the arguments
	Answers  map[string]string // by method: a result, or "hang"
	Page     int
	Cursor   string // "stuck", "endless" or "broken"
	Probe    string // "exit", "ignore" or "older"

	Stdout, Stderr string
	Exit           int
	Delay          time.Duration
	Echo           bool // it logs what it receives to stdout
	Stubborn       bool // it ignores EOF and SIGTERM, and has a child that does too
	Deaf           bool // it stops reading once it has listed its tools
	Log            string
}

type action struct {
	Result, Error string
	Size          int      // of a text result
	Notify        []string // messages sent first
	Ask           string   // a request sent first; the answer is the result's text
	Add           string   // a tool that appears
	Hang, Crash   bool
}

func tool(name string) string {
	return fmt.Sprintf(`{"name":%q,"inputSchema":{"type":"object"}}`, name)
}

func text(s string) string {
	return `{"content":[{"type":"text","text":` + string(rawjson.Encode(s)) + `}]}`
}

// A stub plays a script over any transport.
type stub struct {
	script
	mu      sync.Mutex
	answers chan string
}

func newStub(s script) *stub { return &stub{script: s, answers: make(chan string, 1)} }

func (s *stub) record(entry any) {
	file, err := os.OpenFile(s.Log, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		_, _ = file.Write(append(rawjson.Encode(entry), '\n'))
		_ = file.Close()
	}
}

// handle returns once it has sent all that it will for line.
func (s *stub) handle(line string, send func(string)) {
	s.record(json.RawMessage(line))
	message := gjson.Parse(line)
	id, method, params := message.Get("id").Raw, message.Get("method").Str, message.Get("params")
	reply := func(key, value string) { send(`{"jsonrpc":"2.0","id":` + id + `,"` + key + `":` + value + `}`) }
	switch answer := s.Answers[method]; {
	case method == "":
		s.answers <- cmp.Or(message.Get("result").Raw, message.Get("error").Raw)
	case id == "", answer == "hang", method == "server/discover" && s.Probe == "ignore":
	case answer != "":
		reply("result", answer)
	case method == "server/discover" && s.Probe == "exit":
		os.Exit(1)
	case method == "server/discover" && s.Probe == "older":
		reply("error", `{"code":-32022,"message":"unsupported","data":{"supported":["2025-06-18"],"requested":"2026-07-28"}}`)
	case method == "initialize":
		reply("result", fmt.Sprintf(`{"protocolVersion":%q,"capabilities":%s,"serverInfo":{"name":%q,"version":"1"},"instructions":"Be brief."}`,
			cmp.Or(s.Protocol, "2025-06-18"), cmp.Or(s.Can, `{"tools":{}}`), cmp.Or(s.Name, "stub")))
	case method == "tools/list":
		reply(s.page(int(params.Get("cursor").Int())))
	case method == "tools/call":
		s.call(s.Does[params.Get("name").Str], params.Get("arguments").Raw, send, reply)
	default:
		reply("error", `{"code":-32601,"message":"no such method"}`)
	}
}

func (s *stub) page(start int) (key, value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	end, next := start+cmp.Or(s.Page, len(s.Tools)), ""
	switch {
	case s.Cursor == "broken" && start > 0:
		return "error", `{"code":-32602,"message":"bad cursor"}`
	case s.Cursor == "stuck":
		next = `,"nextCursor":"0"`
	case s.Cursor == "endless" || end < len(s.Tools):
		next = `,"nextCursor":"` + strconv.Itoa(end) + `"`
	}
	return "result", `{"tools":[` + strings.Join(s.Tools[min(start, len(s.Tools)):min(end, len(s.Tools))], ",") + "]" + next + "}"
}

func (s *stub) call(does action, args string, send func(string), reply func(key, value string)) {
	if does.Add != "" {
		s.mu.Lock()
		s.Tools = append(s.Tools, does.Add)
		s.mu.Unlock()
		send(`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)
	}
	for _, message := range does.Notify {
		send(`{"jsonrpc":"2.0",` + message + "}")
	}
	switch {
	case does.Crash:
		fmt.Fprintln(os.Stderr, "out of cheese")
		os.Exit(3)
	case does.Hang:
	case does.Ask != "":
		send(`{"jsonrpc":"2.0","id":"q",` + does.Ask + "}")
		reply("result", text(<-s.answers))
	case does.Error != "":
		reply("error", does.Error)
	case does.Size > 0:
		reply("result", `{"content":[{"type":"text","text":"`+strings.Repeat("x", does.Size)+`"}]}`)
	default:
		reply("result", cmp.Or(does.Result, text("echo:"+args)))
	}
}

// runStub is the test binary as a server on stdio.
func runStub(path string) {
	var played script
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &played) != nil {
		panic("no script")
	}
	s := newStub(played)
	dir, _ := os.Getwd()
	s.record(map[string]any{"pid": os.Getpid(), "start": true, "env": os.Environ(), "args": os.Args[3:], "dir": dir})
	if s.Stubborn {
		signal.Ignore(syscall.SIGTERM, os.Interrupt)
		child := exec.Command(os.Args[0], "-as-sleeper", "")
		child.Stdout = os.Stdout
		if child.Start() == nil {
			s.record(map[string]any{"pid": child.Process.Pid})
		}
	}
	fmt.Print(s.Stdout)
	fmt.Fprint(os.Stderr, s.Stderr)
	if s.Exit != 0 {
		os.Exit(s.Exit)
	}
	time.Sleep(s.Delay)
	var writing sync.Mutex
	send := func(message string) {
		writing.Lock()
		defer writing.Unlock()
		_, _ = io.WriteString(os.Stdout, message+"\n")
	}
	lines := bufio.NewScanner(os.Stdin)
	for lines.Buffer(nil, maxMessage); lines.Scan(); {
		line := lines.Text()
		if s.Echo {
			send("received: " + line)
		}
		method := gjson.Get(line, "method").Str
		if method == "tools/call" {
			go s.handle(line, send)
		} else if s.handle(line, send); s.Deaf && method == "tools/list" {
			time.Sleep(time.Minute)
		}
	}
	if s.Stubborn {
		time.Sleep(time.Minute)
	}
}
