//! All that Zig needs to be a skill's language, on the two imports of docs/languages.md.
//!
//! Nothing needs freeing, because every call gets a fresh instance. std.json writes text that is
//! not UTF-8 as a list of numbers, so pass what may be cut or binary through `Host.text`.

const std = @import("std");

extern "skillhost" fn send(json: [*]const u8, json_size: usize, body: [*]const u8, size: usize) usize;
extern "skillhost" fn receive(buffer: [*]u8) void;

pub const Refusal = struct { kind: []const u8, message: []const u8 };
pub const Scope = enum { skill, user };
pub const Header = struct { []const u8, []const u8 };

pub const Caller = struct {
    call_id: []const u8,
    trace_id: []const u8,
    actor: []const u8,
    user: ?[]const u8,
    conversation: ?[]const u8,
    tool: []const u8,
};

pub const Request = struct {
    method: []const u8 = "GET",
    url: []const u8,
    headers: []const Header = &.{},
};

pub const Response = struct { status: u16, headers: []const Header, body: []const u8 = "" };

/// Runs `handler`, which returns JSON text, and reports the outcome.
pub fn run(init: std.process.Init, handler: fn (*Host, []const u8) anyerror![]const u8) !u8 {
    var host: Host = .{ .arena = init.arena.allocator(), .process = init };
    var stdin = std.Io.File.stdin().readerStreaming(init.io, &.{});
    const arguments = try stdin.interface.allocRemaining(host.arena, .unlimited);
    const stdout = std.Io.File.stdout();
    const result = handler(&host, arguments) catch |err| {
        if (err != error.Refused) return err;
        if (std.mem.eql(u8, host.refusal.kind, "skill_error")) {
            const message = try host.text(host.refusal.message);
            try stdout.writeStreamingAll(init.io, try host.encode(.{ .@"error" = message }));
        } else {
            std.log.err("{s}: {s}", .{ host.refusal.kind, host.refusal.message });
        }
        return 1;
    };
    try stdout.writeStreamingAll(init.io, result);
    return 0;
}

pub const Host = struct {
    arena: std.mem.Allocator,
    process: std.process.Init,
    /// The cause of the last `error.Refused`.
    refusal: Refusal = .{ .kind = "", .message = "" },

    /// Makes any request, and returns the value and the body of its reply.
    pub fn exchange(host: *Host, T: type, request: anytype, body: []const u8) !struct { ?T, []const u8 } {
        const json = try host.encode(request);
        const bytes = try host.arena.alloc(u8, send(json.ptr, json.len, body.ptr, body.len));
        receive(bytes.ptr);
        const head, const rest = std.mem.cutScalar(u8, bytes, '\n').?;
        const reply = try host.decode(struct { ok: ?T = null, @"error": ?Refusal = null }, head);
        host.refusal = reply.@"error" orelse return .{ reply.ok, rest };
        return error.Refused;
    }

    pub fn ask(host: *Host, T: type, request: anytype) !?T {
        return (try host.exchange(T, request, ""))[0];
    }

    /// Return this to give the user a message. The caller sees `skill_error`.
    pub fn fail(host: *Host, message: []const u8) error{Refused} {
        host.refusal = .{ .kind = "skill_error", .message = message };
        return error.Refused;
    }

    pub fn caller(host: *Host) !Caller {
        return (try host.ask(Caller, .{ .context = struct {}{} })).?;
    }

    pub fn log(host: *Host, level: enum { debug, info, warn, @"error" }, message: []const u8) !void {
        _ = try host.ask(bool, .{ .log = .{ .level = level, .message = try host.text(message) } });
    }

    pub fn progress(host: *Host, done: f64, total: ?f64, message: ?[]const u8) !void {
        _ = try host.ask(bool, .{ .progress = .{ .done = done, .total = total, .message = message } });
    }

    pub fn http(host: *Host, request: Request, body: []const u8) !Response {
        const head, const bytes = try host.exchange(Response, .{ .http = request }, body);
        return .{ .status = head.?.status, .headers = head.?.headers, .body = bytes };
    }

    /// `request` has `name` and `arguments`, and any of the options of `call`.
    pub fn call(host: *Host, T: type, request: anytype) !?T {
        return host.ask(T, .{ .call = request });
    }

    pub fn get(host: *Host, T: type, scope: Scope, key: []const u8) !?T {
        return try host.decode(T, try host.stored(scope, key) orelse return null);
    }

    pub fn set(host: *Host, scope: Scope, key: []const u8, value: anytype) !void {
        const fields = .{ .scope = scope, .key = key, .value = try host.encode(value) };
        _ = try host.ask(bool, .{ .@"state.set" = fields });
    }

    pub fn delete(host: *Host, scope: Scope, key: []const u8) !void {
        _ = try host.ask(bool, .{ .@"state.delete" = .{ .scope = scope, .key = key } });
    }

    /// Replaces a value atomically. `change` runs again if another call wrote the key meanwhile.
    pub fn update(host: *Host, T: type, scope: Scope, key: []const u8, change: fn (?T) T) !T {
        while (true) {
            const old = try host.stored(scope, key);
            const new = change(if (old) |json| try host.decode(T, json) else null);
            const fields = .{ .scope = scope, .key = key, .old = old, .new = try host.encode(new) };
            if ((try host.ask(bool, .{ .@"state.swap" = fields })).?) return new;
        }
    }

    pub fn keys(host: *Host, scope: Scope, prefix: []const u8) ![]const []const u8 {
        var all: std.ArrayList([]const u8) = .empty;
        while (true) {
            const after = if (all.items.len == 0) null else all.items[all.items.len - 1];
            const fields = .{ .scope = scope, .prefix = prefix, .after = after };
            const page = (try host.ask([]const []const u8, .{ .@"state.keys" = fields })).?;
            if (page.len == 0) return all.items;
            try all.appendSlice(host.arena, page);
        }
    }

    fn stored(host: *Host, scope: Scope, key: []const u8) !?[]const u8 {
        return host.ask([]const u8, .{ .@"state.get" = .{ .scope = scope, .key = key } });
    }

    pub fn encode(host: *Host, value: anytype) ![]const u8 {
        return std.json.Stringify.valueAlloc(host.arena, value, .{});
    }

    pub fn decode(host: *Host, T: type, json: []const u8) !T {
        return std.json.parseFromSliceLeaky(T, host.arena, json, .{ .ignore_unknown_fields = true });
    }

    /// Puts U+FFFD for what is not UTF-8.
    pub fn text(host: *Host, bytes: []const u8) ![]const u8 {
        return host.arena.print("{f}", .{std.unicode.fmtUtf8(bytes)});
    }
};
