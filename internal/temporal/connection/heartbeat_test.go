package connection_test

import (
	"context"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/conclave/conclave/internal/temporal/codec"
	"github.com/conclave/conclave/internal/temporal/connection"
	"github.com/conclave/conclave/internal/temporal/history"
)

// failingServer responds to each heartbeat with the status code in its task token.
type failingServer struct {
	workflowservice.UnimplementedWorkflowServiceServer
}

func (failingServer) GetSystemInfo(
	context.Context, *workflowservice.GetSystemInfoRequest,
) (*workflowservice.GetSystemInfoResponse, error) {
	return &workflowservice.GetSystemInfoResponse{}, nil
}

func (failingServer) RecordActivityTaskHeartbeat(
	_ context.Context, request *workflowservice.RecordActivityTaskHeartbeatRequest,
) (*workflowservice.RecordActivityTaskHeartbeatResponse, error) {
	return nil, status.Error(codes.Code(request.GetTaskToken()[0]), "injected error")
}

func TestHeartbeatIgnoresTransientErrors(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := grpc.NewServer()
	workflowservice.RegisterWorkflowServiceServer(server, failingServer{})
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	temporal, err := connection.Dial(t.Context(), client.Options{HostPort: listener.Addr().String()},
		codec.Codec{}, nil)
	require.NoError(t, err)
	defer temporal.Client.Close()
	sendHeartbeat := func(code codes.Code) error {
		return temporal.Client.RecordActivityHeartbeat(t.Context(), []byte{byte(code)})
	}

	assert.NoError(t, sendHeartbeat(codes.DeadlineExceeded))
	assert.NoError(t, sendHeartbeat(codes.Unavailable))
	assert.True(t, history.IsNotFound(sendHeartbeat(codes.NotFound)))
}
