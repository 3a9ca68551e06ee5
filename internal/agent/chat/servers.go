package chat

import (
	"bytes"
	"encoding/json"
)

// NoteServer saves which server a tool came from, for a flow that is made of the chat later.
func (c *Chat) NoteServer(tool string, server json.RawMessage) {
	if !bytes.Equal(c.servers[tool], server) {
		c.commit(record{Type: typeServer, Text: tool, Note: server})
	}
}

// Servers returns what NoteServer was last given for each tool. The caller must not change it.
func (c *Chat) Servers() map[string]json.RawMessage { return c.servers }

// SavedServers is Servers for a chat on disk. It also returns the folder in which the chat began.
func SavedServers(dir, id string) (servers map[string]json.RawMessage, folder string, _ error) {
	servers = map[string]json.RawMessage{}
	for r, err := range records(pathOf(dir, id)) {
		if err != nil {
			return nil, "", err
		}
		switch r.Type {
		case typeHeader:
			folder = r.Folder
		case typeServer:
			servers[r.Text] = r.Note
		}
	}
	return servers, folder, nil
}
