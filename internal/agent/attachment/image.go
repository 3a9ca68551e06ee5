package attachment

import (
	"bytes"
	"fmt"
	"image"
	_ "image/gif" // registers the format
	"image/jpeg"
	"image/png"

	"github.com/disintegration/imaging"
	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // registers the format
)

const (
	maxSide      = 1568 // pixels; providers scale down what is larger, or refuse it
	maxImageSent = 3 << 20
	maxPixels    = 50_000_000 // a small file can unpack to any size
)

// scaleDown returns a picture's file as it is or, if it is large, a smaller one.
func scaleDown(data []byte) ([]byte, error) {
	size, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	side := max(size.Width, size.Height, maxSide)
	if side == maxSide && len(data) <= maxImageSent {
		return data, nil
	}
	if int64(size.Width)*int64(size.Height) > maxPixels {
		return nil, fmt.Errorf("%d×%d is over the limit of %d megapixels", size.Width, size.Height, maxPixels/1_000_000)
	}
	// A phone stores a photo on its side, and says so in EXIF data, which the smaller file will not have.
	large, err := imaging.Decode(bytes.NewReader(data), imaging.AutoOrientation(format == "jpeg"))
	if err != nil {
		return nil, err
	}
	upright := large.Bounds().Size()
	small := image.NewRGBA(image.Rect(0, 0, max(1, upright.X*maxSide/side), max(1, upright.Y*maxSide/side)))
	draw.Draw(small, small.Bounds(), image.White, image.Point{}, draw.Src) // JPEG has no transparency
	draw.BiLinear.Scale(small, small.Bounds(), large, large.Bounds(), draw.Over, nil)

	var out bytes.Buffer
	if format != "jpeg" { // it may be a screenshot, whose text PNG keeps sharp
		err = png.Encode(&out, small)
		if err != nil || out.Len() <= maxImageSent {
			return out.Bytes(), err
		}
		out.Reset()
	}
	err = jpeg.Encode(&out, small, &jpeg.Options{Quality: 85})
	return out.Bytes(), err
}
