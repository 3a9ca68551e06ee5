package attachment

import (
	"bytes"
	"image"
	"image/jpeg"
	"slices"
	"testing"
)

func TestAPhotoThatIsScaledDownStaysUpright(t *testing.T) {
	var plain bytes.Buffer
	if err := jpeg.Encode(&plain, image.NewGray(image.Rect(0, 0, 2*maxSide, 100)), nil); err != nil {
		t.Fatal(err)
	}
	// An EXIF segment with one tag: orientation 6, a quarter turn.
	const turned = "\xff\xe1\x00\x22Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01" +
		"\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00\x00\x00\x00\x00"
	small, err := scaleDown(slices.Insert(plain.Bytes(), 2, []byte(turned)...))
	if err != nil {
		t.Fatal(err)
	}
	size, err := jpeg.DecodeConfig(bytes.NewReader(small))
	if err != nil || size.Width != 50 || size.Height != maxSide {
		t.Errorf("got %d×%d and %v", size.Width, size.Height, err)
	}
}
