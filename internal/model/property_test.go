package model

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/loop"
	"agentchat/internal/model/wire"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// check runs a property with a fixed seed, unless -rapid.seed gives another.
func check(t *testing.T, property func(*rapid.T)) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		equal(t, seed.Set("1"), nil)
	}
	rapid.Check(t, property)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (r roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return r(request) }

// readFrom gives a client's reply when stream is the body. A socket would not keep the cuts between reads.
func readFrom(t testing.TB, api string, stream io.Reader) (message *loop.Message, shown map[trace.Kind]string, err error) {
	client := mustNew(t, Settings{BaseURL: "http://localhost", Model: "small", API: api})
	client.backoff, shown = 0, map[trace.Kind]string{}
	client.conn.http.Transport = roundTripper(func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(stream)}, nil
	})
	request := offering(tool("add", `{"properties":{"a":{"type":"object"}}}`), tool("gogoal", "{}"))
	message, err = client.Reply(context.Background(), request, func(e trace.Event) { shown[e.Type] += e.Text })
	return message, shown, err
}

func cut[T any](t *rapid.T, whole []T) (pieces [][]T) {
	for len(whole) > 0 {
		n := rapid.IntRange(1, len(whole)).Draw(t, "cut")
		pieces, whole = append(pieces, whole[:n]), whole[n:]
	}
	return pieces
}

func TestAnyCuttingGivesTheSameMessage(t *testing.T) {
	words := rapid.SliceOf(rapid.SampledFrom([]string{"<think>", "</think>", "<", "\n", " ", "a", "订单", "😀", `"`, `\`, "{}", "data: [DONE]"}))
	check(t, func(rt *rapid.T) {
		prose := func(label string) string { return strings.Join(words.Draw(rt, label), "") }
		content, thought := prose("content"), prose("thought")
		indexing, repeats := rapid.IntRange(0, 2).Draw(rt, "indexing"), rapid.Bool().Draw(rt, "repeats")
		var args, wantCalls []string
		for i := range rapid.IntRange(0, 3).Draw(rt, "calls") {
			args = append(args, `{"a":{"a":{}},"n":9007199254740993,"s":`+quote(prose("argument"))+"}")
			wantCalls = append(wantCalls, fmt.Sprint("id", i, " gogoal", args[i]))
		}
		if len(args) == 0 {
			content += "</think>a" // an empty reply is a failure
		}
		build := func(split func(string) []string) (stream string) {
			for _, piece := range split(thought) {
				stream += delta(`"reasoning_content":` + quote(piece))
			}
			for _, piece := range split(content) {
				stream += text(piece)
			}
			for i, whole := range args {
				index, id, name := []int{i, 0, wire.NoIndex}[indexing], fmt.Sprint("id", i), "gogoal"
				if !repeats {
					for _, piece := range split(name) {
						stream, id, name = stream+part(index, id, piece, ""), "", ""
					}
				}
				for _, piece := range split(whole) {
					stream += part(index, id, name, piece)
				}
			}
			return stream + finish("stop") + done
		}
		want, wantShown, err := readFrom(t, "chat", strings.NewReader(build(func(whole string) []string { return strings.SplitN(whole, "\x00", min(1, len(whole))) })))
		if err != nil || callsOf(want) != strings.Join(wantCalls, ", ") {
			rt.Fatalf("uncut: %+v, %v", want, err)
		}
		var reads []io.Reader
		for _, chunk := range cut(rt, []byte(build(func(whole string) (pieces []string) {
			for _, piece := range cut(rt, []rune(whole)) {
				pieces = append(pieces, string(piece))
			}
			return pieces
		}))) {
			reads = append(reads, bytes.NewReader(chunk))
		}
		got, shown, err := readFrom(t, "chat", io.MultiReader(reads...))
		if a, b := fmt.Sprintf("%s %q %v", rawjson.Encode(got), shown, err), fmt.Sprintf("%s %q <nil>", rawjson.Encode(want), wantShown); a != b {
			rt.Fatalf("\n got %s\nwant %s", a, b)
		}
	})
}

func TestTheCachedBodyEqualsAFreshOne(t *testing.T) {
	images := picture(t)
	pool := []*loop.Message{
		user("one"), user("two"), {Role: loop.Assistant}, {Role: loop.Assistant, Text: "three"},
		{Role: loop.Assistant, Calls: []loop.Call{{ID: "a", Name: "a.b", Args: []byte("{}")}}},
		{Role: loop.Tool, CallID: "a", Images: images}, {Role: loop.Tool, CallID: "b"},
	}
	toolPool := []*tools.Tool{tool("a.b", object(`{"minimum":1}`)), tool("add", "{}")}
	check(t, func(rt *rapid.T) {
		settings := Settings{BaseURL: "http://localhost", Vision: true, API: rapid.SampledFrom([]string{"chat", "responses"}).Draw(rt, "API")}
		cached := mustNew(t, settings)
		var request loop.Request
		for range 10 {
			from := rapid.IntRange(0, len(request.Messages)).Draw(rt, "from")
			to := rapid.IntRange(from, len(request.Messages)).Draw(rt, "to")
			request.Messages = slices.Replace(request.Messages, from, to, rapid.SliceOfN(rapid.SampledFrom(pool), 0, 4).Draw(rt, "messages")...)
			request.Tools = toolPool[:rapid.IntRange(0, 2).Draw(rt, "tools")]
			request.System = rapid.SampledFrom([]string{"", "["}).Draw(rt, "system")
			fresh := mustNew(t, settings)
			cached.encoder.workarounds = 0
			if rapid.IntRange(0, 9).Draw(rt, "quirk") == 9 {
				cached.encoder.workarounds = reducedSchemas | replyAfterResults | plainCallIDs | noBlankText | alwaysReasoning
			}
			fresh.encoder.workarounds = cached.encoder.workarounds
			got, _ := cached.encoder.encode(request, "")
			want, _ := fresh.encoder.encode(request, "")
			if a, b := bytes.Join(*got, nil), bytes.Join(*want, nil); !bytes.Equal(a, b) || !json.Valid(a) {
				rt.Fatalf("\n got %s\nwant %s", a, b)
			}
		}
	})
}

// FuzzStream checks that any body gives an error or a message that can be saved and sent back, however it arrives.
func FuzzStream(f *testing.F) {
	for _, bodies := range []map[string]string{framings, errorsIn200} {
		for _, body := range bodies {
			f.Add(body[max(0, len(body)-300):], false)
		}
	}
	f.Add(text("<think>a</think>b")+part(0, "a", "add", `{"a":"{}"}`)+part(0, "", "", "")+done, false)
	f.Add(delta(`"reasoning":"a","reasoning_details":[{}],"tool_calls":[{"function":{"name":"x","arguments":{}},"extra_content":{}}]`)+done, false)
	f.Add(responseStream, true)
	f.Add(wholeResponse, true)
	f.Fuzz(func(t *testing.T, body string, responses bool) {
		api := map[bool]string{false: "chat", true: "responses"}[responses]
		message, shown, err := readFrom(t, api, strings.NewReader(body))
		slow, _, slowErr := readFrom(t, api, iotest.OneByteReader(strings.NewReader(body)))
		if (err == nil) != (slowErr == nil) {
			t.Fatalf("whole: %v; byte by byte: %v", err, slowErr)
		} else if err != nil {
			return
		}
		equal(t, slow.Text+callsOf(slow), message.Text+callsOf(message))
		equal(t, shown[trace.Text], message.Text)
		ids := map[string]bool{"": true}
		for _, call := range message.Calls {
			equal(t, rawjson.IsObject(string(call.Args)) && !ids[call.ID], true)
			ids[call.ID] = true
		}
		equal(t, json.Unmarshal(rawjson.Encode(message), new(loop.Message)), nil)
		next, _ := mustNew(t, Settings{BaseURL: "http://localhost", API: api}).encoder.encode(loop.Request{Messages: []*loop.Message{message}}, "")
		equal(t, json.Valid(bytes.Join(*next, nil)), true)
	})
}
