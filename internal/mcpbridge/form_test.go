package mcpbridge

import (
	"testing"

	"agentchat/internal/base/ask"
)

const titledSchema = `{"type":"object","properties":{"zone":{"type":"string","title":"Time zone"},` +
	`"size":{"type":"string","oneOf":[{"const":"s","title":"Small"},{"const":"l","title":"Large"}]},` +
	`"pet":{"type":"string","enum":["p1","p2"],"enumNames":["Cat","Dog"]},` +
	`"extras":{"type":"array","items":{"anyOf":[{"const":"m","title":"Milk"},{"const":"h","title":"Honey"}]}}}}`

var titledForm = asking(`"method":"elicitation/create","params":{"message":"?","requestedSchema":` + titledSchema + `}`)

func TestAFormKeepsItsOrderAndTitlesAndCanBeChanged(t *testing.T) {
	everywhere(t, titledForm, func(t *testing.T, p *peer) {
		var asked []ask.Question
		typed := user(&asked, "y", "UTC", "large", "p2", "Honey, m", "c", "9", "c", "1", "CET", "y")
		equal(t, newHost(t, typed).with(p.Spec).call("a", `{}`).Text,
			`{"action":"accept","content":{"zone":"CET","size":"l","pet":"p2","extras":["h","m"]}}`)
		equal(t, asked[1].Prompt, "Time zone:")
		contains(t, asked[2].Text, "s = Small, l = Large")
		contains(t, asked[3].Text, "p1 = Cat, p2 = Dog")
		contains(t, asked[5].Text, `1. Time zone: "UTC"`)
		contains(t, asked[10].Text, `1. Time zone: "CET"`)
	})
}

func TestAFormCanBeDeclinedAtItsReview(t *testing.T) {
	t.Parallel()
	var asked []ask.Question
	h := newHost(t, user(&asked, "y", "UTC", "", "", "", "n")).with(local(t, titledForm).Spec)
	equal(t, h.call("a", `{}`).Text, `{"action":"decline"}`)
	contains(t, asked[5].Text, "2. size: (left out)")
}
