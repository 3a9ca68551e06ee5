package agent

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"time"
	"unicode"

	"agentchat/internal/base/textutil"
)

// defaultRole is short, because it is sent with every request and small models follow few words best.
const defaultRole = "You are a helpful assistant. Use the tools when they help, and answer in the user's language."

// defaultSystem gives the model its bearings. It leaves out the time of day, which would spoil prompt caches.
func defaultSystem(now time.Time, goos, folder string) string {
	names := map[string]string{"darwin": "macOS", "linux": "Linux", "windows": "Windows"}
	if strings.ContainsFunc(folder, unicode.IsControl) {
		folder = strconv.Quote(folder) // a name must not add lines to the prompt
	}
	return fmt.Sprintf("%s\nToday: %s\nOperating system: %s\nWorking folder: %s",
		defaultRole, now.Format("Monday, 2006-01-02"), cmp.Or(names[goos], goos), folder)
}

// system returns the system prompt, with the standing instructions, the skills and what the servers tell the model.
func (c *Conversation) system() string {
	const each, together = 2000, 6000 // bytes of the servers' instructions
	usual := defaultSystem(time.Now(), runtime.GOOS, c.host.env.Folder.Dir)
	guidance := c.host.Catalogue.guidance()
	prompt := cmp.Or(c.host.options.Model.System, c.Model.settings.Model.System, usual)
	prompt = c.host.env.Secrets.Text(prompt + guidance.instructions + guidance.skills.Prompt(c.Model.skillBudget))
	instructions := c.host.Catalogue.instructions()
	for _, i := range instructions {
		text := textutil.Clip(c.guard.Mask(context.Background(), i.from, i.text), min(each, together/len(instructions)))
		prompt += fmt.Sprintf("\n\nThe server %s says about its own tools:\n%s", i.from.Name, text)
	}
	return prompt
}
