package localstack

import (
	"errors"
	"net"
	"syscall"
	"testing"
)

func TestAPortThatIsListenedOnIsNotFree(t *testing.T) {
	listener, err := net.Listen("tcp", Loopback(0))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	if err := tryBind(listener.Addr().(*net.TCPAddr).Port); !errors.Is(err, syscall.EADDRINUSE) {
		t.Errorf("binding it gives %v", err)
	}
}
