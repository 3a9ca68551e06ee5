package store

import (
	"net/http"
	"path/filepath"
)

// imageExtensions lists the kinds of picture that models take.
var imageExtensions = map[string]string{
	"image/png": ".png", "image/jpeg": ".jpg", "image/gif": ".gif", "image/webp": ".webp",
}

// ImageType returns the media type that data really has, or "" if it is no picture that models take.
func ImageType(data []byte) string {
	mime := http.DetectContentType(data)
	if imageExtensions[mime] == "" {
		return ""
	}
	return mime
}

// SaveImage writes a picture into dir, named by its content and its type.
func SaveImage(dir string, data []byte) (path string, _ error) {
	path = filepath.Join(dir, Digest(string(data))+imageExtensions[ImageType(data)])
	return path, Write(path, data)
}
