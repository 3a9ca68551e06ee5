package chat

import (
	"encoding/base64"
	"os"
	"slices"

	"agentchat/internal/loop"
	"agentchat/internal/trace"
)

const imageNotice = "[An image was left out here, to fit the context window.]"

// SetVision says whether the model in use is sent the images.
func (f *fitter) SetVision(on bool) { f.vision = on }

// imageBytes is how much the images that are sent add to a request.
func (f *fitter) imageBytes() (size int) {
	if !f.vision {
		return 0
	}
	for _, m := range f.view.messages {
		for _, image := range m.AllImages() {
			if info, err := os.Stat(image.Path); err == nil {
				size += base64.StdEncoding.EncodedLen(int(info.Size()))
			}
		}
	}
	return size
}

// dropImages stops sending the images of all messages but the latest that has any or, if there are no others, its own.
func (f *fitter) dropImages() {
	var withImages []int
	for i, m := range f.view.messages {
		if len(m.AllImages()) > 0 {
			withImages = append(withImages, i)
		}
	}
	at := len(f.view.messages)
	what := "the images"
	if len(withImages) > 1 {
		at = withImages[len(withImages)-1]
		what = "the earlier images"
	}
	f.try(record{Type: typeNoImages, At: at})
	f.events.Sayf(trace.Warning, "left out %s, to fit the context window", what)
}

// withoutImages returns m itself if it has none, and otherwise a copy that says what is missing.
func withoutImages(m *loop.Message) *loop.Message {
	if len(m.AllImages()) == 0 {
		return m
	}
	bare := *m
	bare.Images = nil
	bare.Attachments = slices.Clone(m.Attachments)
	for i := range bare.Attachments {
		bare.Attachments[i].Content.Images = nil
	}
	if m.Result == nil {
		bare.Text += "\n" + imageNotice
		return &bare
	}
	bare.Result = new(*m.Result)
	bare.Result.Images = nil
	bare.Result.Advice = imageNotice
	return &bare
}
