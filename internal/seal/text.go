package seal

// A text is a short value that may be sealed or in the clear, such as an error or a reply. An empty one stays empty.

// SealText seals a text, if there is a key to seal with.
func (r *Ring) SealText(text, boundTo string) string {
	key := r.Sealing()
	if key == nil || text == "" {
		return text
	}
	return string(key.Seal([]byte(text), boundTo))
}

// OpenText returns a text that is in the clear as it is. Its error is that of Open.
func (r *Ring) OpenText(stored, boundTo string) (string, error) {
	if KeyOf(stored) == "" {
		return stored, nil
	}
	plain, err := r.Open([]byte(stored), boundTo)
	return string(plain), err
}

// ShowText is OpenText for people. In place of a text that does not open, it says why.
func (r *Ring) ShowText(stored, boundTo string) string {
	text, err := r.OpenText(stored, boundTo)
	if err != nil {
		return "(" + err.Error() + ")"
	}
	return text
}

// ResealText returns a text under the key that seals now. It leaves alone one that does not open.
func (r *Ring) ResealText(stored, boundTo string) string {
	if stored == "" || !r.IsOutdated(KeyOf(stored)) {
		return stored
	}
	text, err := r.OpenText(stored, boundTo)
	if err != nil {
		return stored
	}
	return r.SealText(text, boundTo)
}
