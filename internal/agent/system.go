package agent

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"agentchat/internal/agent/skills"
	"agentchat/internal/base/gitrepo"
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

const serverHeading = "\n\nThe server "

const howToWork = `
You work on the files in that folder. Read a file before you change it. Keep changes small, and in the local style.
Run the project's checks afterwards, and report what failed or was not run.`

// statusWait is the longest that git may take, while the workspace starts, to say whether the tree is clean.
const statusWait = 400 * time.Millisecond

// describeRepository says what state git has dir in. It leaves out what it cannot learn in time.
func describeRepository(dir string) (text string) {
	repository, found := gitrepo.Find(dir)
	if !found {
		return ""
	}
	if branch := repository.Branch(); branch != "" {
		text = "\nGit branch at the start: " + strconv.Quote(textutil.Clip(branch, 200))
	}
	ctx, cancel := context.WithTimeout(context.Background(), statusWait)
	defer cancel()
	isClean, err := repository.IsClean(ctx)
	switch {
	case err != nil:
		return text
	case isClean:
		return text + "\nGit tree at the start: clean"
	}
	return text + "\nGit tree at the start: has uncommitted changes"
}

// noteWorkspace looks at the repository in the background, and only once, so that the prompt stays the same.
func (c *Catalogue) noteWorkspace(dir string) {
	describe := sync.OnceValue(func() string { return describeRepository(dir) })
	if c.repository.CompareAndSwap(nil, &describe) {
		go describe()
	}
}

// system returns the system prompt, with the standing instructions, the skills and what the servers tell the model.
func (c *Conversation) system() string {
	const each, together = 2000, 6000 // bytes of the servers' instructions
	usual := defaultSystem(time.Now(), runtime.GOOS, c.host.env.Folder.Dir)
	if describe := c.host.Catalogue.repository.Load(); describe != nil {
		usual += (*describe)()
		if !c.Model.isSmall() { // which has the coach's rules, and would run checks on a shopping list
			usual += howToWork
		}
	}
	guidance := c.host.Catalogue.guidance()
	prompt := cmp.Or(c.host.options.Model.System, c.Model.settings.Model.System, usual)
	prompt = c.host.env.Secrets.Text(prompt + guidance.instructions + guidance.skills.Prompt(c.Model.skillBudget))
	prompt += c.servedSkillsPrompt()
	instructions := c.host.Catalogue.instructions()
	for _, i := range instructions {
		text := textutil.Clip(c.guard.Mask(context.Background(), i.from, i.text), min(each, together/len(instructions)))
		prompt += fmt.Sprintf(serverHeading+"%s says about its own tools:\n%s", i.from.Name, text)
	}
	return prompt
}

// factLines are the lines of the default prompt that change by themselves.
var factLines = textutil.Pattern(`\n(?:Today|Git (?:branch|tree) at the start): .*`)

// systemNews returns what turns the prompt had into now: the facts that differ, and what was added at its end.
// Any other change needs a new prompt, since words cannot take an instruction back.
func systemNews(had, now string) (news string, possible bool) {
	news, possible = skillNews(had, now)
	if !possible {
		return "", false
	}
	had = skills.ServedLines().ReplaceAllString(had, "")
	now = skills.ServedLines().ReplaceAllString(now, "")
	added, possible := strings.CutPrefix(factLines().ReplaceAllString(now, ""), factLines().ReplaceAllString(had, ""))
	if !possible || added != "" && !strings.HasPrefix(added, serverHeading) {
		return "", false
	}
	known := factLines().FindAllString(had, -1)
	for _, fact := range factLines().FindAllString(now, -1) {
		if !slices.Contains(known, fact) {
			news += fact
		}
	}
	return strings.TrimSpace(news + added), true
}
