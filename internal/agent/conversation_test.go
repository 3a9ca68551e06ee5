package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"agentchat/internal/agent/agenttest"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

func TestTwentyConversationsShareTwoServersAndNothingElse(t *testing.T) {
	const count = 20
	host, seenByHost := startDesks(t, Options{Guard: GuardOptions{Mask: true}}, "east", "west")
	model := serveParrot(t)
	users, held := make([]*user, count), make([]string, count)
	for i := range users {
		users[i] = newUser(t, host, model, fmt.Sprintf("user%02d", i), []string{"a", "n"}[i%2])
	}
	together := func(act func(i int, u *user, who string)) {
		var all sync.WaitGroup
		for i, u := range users {
			all.Go(func() { act(i, u, fmt.Sprintf("user%02d", i)) })
		}
		all.Wait()
	}

	together(func(i int, u *user, who string) {
		args := ` {"who":"` + who + `"}`
		u.say("east__contact"+args, "[EMAIL_1]")
		for range 2 {
			u.say(`east__erase {"to":"[EMAIL_1]"}`, []string{who + " at example.com", "declined"}[i%2])
		}
		u.say("west__greet"+args, `"name":"`+who+`"`)
		u.say("east__greet"+args, `"name":"`+who+`"`)
		held[i] = regexp.MustCompile(`res_\w+`).FindString(u.say("west__dump"+args, "held back"))
	})
	together(func(i int, u *user, who string) {
		u.say(`read_result {"pattern":"end","id":"`+held[i]+`"}`, "the end of "+who)
		u.say(`read_result {"pattern":"end","id":"`+held[(i+1)%count]+`"}`, "no result is held")
	})

	anyUser := regexp.MustCompile(`user\d\d`)
	together(func(i int, u *user, who string) {
		for _, named := range anyUser.FindAllString(u.events.String()+u.questions.String(), -1) {
			if named != who {
				t.Errorf("%s saw something of %s", who, named)
			}
		}
		// "Always" spares those who said it the second question, and nobody else.
		if asked, consents := strings.Count(u.questions.String(), "Run it?"), len(u.Permissions.List()); asked != 1+i%2 || consents != 1-i%2 {
			t.Errorf("%s was asked %d times and has %d consents", who, asked, consents)
		}
		if got := strings.Count(u.events.String(), "greeting "+who); got != 2 {
			t.Errorf("%s got %d reports of progress", who, got)
		}
	})
	if leak := anyUser.FindString(seenByHost.String()); leak != "" {
		t.Errorf("the host saw %s in %s", leak, seenByHost)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func want(t *testing.T, got any, part string) {
	t.Helper()
	if text := fmt.Sprintf("%+v", got); !strings.Contains(text, part) {
		t.Errorf("no %q in %s", part, text)
	}
}

func TestUsageCountsSummariesAndSampling(t *testing.T) {
	host, _ := startDesks(t, Options{}, "east")
	u := newUser(t, host, serveParrot(t), "ann", "y")
	u.say("ponder {}", "think") // two steps, and the server's request
	must(t, u.Compact(t.Context(), ""))
	want(t, u.Status().Usage, "4 out")
	u.Close()
	resumed, err := host.NewConversation(ConversationOptions{Chat: ChatOptions{Continue: true}})
	must(t, err)
	defer resumed.Close()
	want(t, resumed.Status().Usage, "4 out")
}

func TestARefusalIsOneLine(t *testing.T) {
	host, _ := startDesks(t, Options{}, "east")
	var lines string
	c, err := host.NewConversation(ConversationOptions{Model: serveParrot(t), Caller: tools.Caller{Events: func(e trace.Event) {
		lines += trace.Line(e, trace.Calls, false) + trace.Line(e, trace.Full, false)
	}}})
	must(t, err)
	defer c.Close()
	must(t, c.Send(t.Context(), Input{Text: "erase {}"}))
	if strings.Count(lines, "🛡") != 2 || strings.Contains(lines, "✗") {
		t.Errorf("at two levels of detail, the user saw %s", lines)
	}
}

func TestTheChatsCommandsNeedNoTerminal(t *testing.T) {
	host, _ := startDesks(t, Options{}, "east")
	u, ctx := newUser(t, host, serveParrot(t), "ann", "a"), t.Context()

	_, _, err := u.Undo(ctx)
	want(t, err, "nothing to undo")
	u.say(`erase {"path":"a"}`, "erased")
	must(t, u.Retry(ctx))
	want(t, u.Status(), "Messages:4")
	shares, _, err := u.Window(ctx)
	must(t, err)
	want(t, shares, "mcp:east, 7 tools")

	recording, err := u.History.Recording()
	must(t, err)
	want(t, recording.Entries, "erase")

	want(t, u.Permissions.List(), "always run erase")
	must(t, u.Permissions.Revoke(1))
	want(t, u.Permissions.Revoke(1), "no entry 1")
	_, _, err = u.Undo(ctx)
	must(t, err)
	want(t, u.Status(), "Messages:0")

	result, err := u.Call(ctx, "contact", `{"who":"bob"}`)
	must(t, err)
	want(t, result, "bob@example.com")

	models, err := u.Model.List(ctx)
	must(t, err)
	want(t, append(models, u.Model.Profiles()...), "parrot raven cold")
	must(t, u.Model.Switch(ctx, "raven"))
	must(t, u.Model.Switch(ctx, "cold"))

	prompt, err := host.Catalogue.FindPrompt(ctx, "brief")
	must(t, err)
	must(t, u.SendPrompt(ctx, prompt, []string{"grey", "herons"}))
	want(t, u.Status(), "Model:raven Messages:2 LastText:grey herons")
	u.NewChat()
	want(t, u.Status(), "ChatID: Model:raven Messages:0")
}

func TestTheServersCommandsNeedNoTerminal(t *testing.T) {
	host, _ := startDesks(t, Options{NoDemoTools: true}, "east")
	ctx := t.Context()
	must(t, host.Servers.Add(ctx, agenttest.ServeDesk(t, "west")))
	want(t, host.Catalogue.ToolNames(), "west__contact")
	resources, err := host.Catalogue.Resources(ctx)
	must(t, err)
	want(t, resources, "URI:memo://today Name:Today Server:west")

	must(t, host.Servers.Disable(ctx, "west"))
	must(t, host.Servers.Reload(ctx, ""))
	want(t, host.Servers.List(), "Name:west State:disabled")
	must(t, host.Servers.Enable(ctx, "west"))
	want(t, host.Servers.List(), "Name:west State:running")
	want(t, host.Servers.Enable(ctx, "north"), `no server called "north"`)
	want(t, host.Servers.LoginTo(ctx, "west"), "asks for no login")

	found, _, err := host.ReviewChanges(ctx, true, nil)
	if err != nil || found != 0 {
		t.Errorf("found %d changes: %v", found, err)
	}
}

func TestAHeldResultIsMaskedAsItIsRead(t *testing.T) {
	host, _ := startDesks(t, Options{Guard: GuardOptions{Mask: true}}, "east")
	u := newUser(t, host, serveParrot(t), "ann", "y")
	id := regexp.MustCompile(`res_\w+`).FindString(u.say(`dump {"who":"ann"}`, "held back"))
	if file, _ := os.ReadFile(filepath.Join(host.env.Paths.Chats(), u.Status().ChatID+".jsonl")); strings.Contains(string(file), "example.org") {
		t.Error("a value that was never read has been masked")
	}
	u.say(`read_result {"id":"`+id+`","offset":3520}`, "[EMAIL_1]")
	u.say(`read_result {"id":"`+id+`","pattern":"[EMAIL_1]"}`, "the end of ann, [EMAIL_1]")
	u.say(`erase {"to":"[EMAIL_1]"}`, "ann at example.org")
}
