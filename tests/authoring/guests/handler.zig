const std = @import("std");
const skillhost = @import("skillhost.zig");

const Host = skillhost.Host;
const Value = std.json.Value;

const Params = struct {
    op: []const u8 = "",
    text: []const u8 = "",
    flag: bool = false,
    nested: struct { list: []const f64 } = .{ .list = &.{} },
    n: Value = .null,
};

pub fn main(init: std.process.Init) !u8 {
    return skillhost.run(init, serve);
}

fn serve(host: *Host, arguments: []const u8) ![]const u8 {
    const params = try host.decode(Params, arguments);
    const tool = (try host.caller()).tool;
    if (is(tool, "guest")) return guest(host, params);
    if (is(tool, "negate")) return host.encode(-params.n.integer);
    if (is(tool, "draw")) return draw(host, params.text);
    @panic(tool);
}

fn draw(host: *Host, text: []const u8) ![]const u8 {
    const uri = try host.arena.print("file:///{f}", .{std.fmt.alt(std.Uri.Component{ .raw = text }, .formatEscaped)});
    const resource = .{ .uri = uri, .mimeType = "application/zip", .blob = try base64(host, "\x00\xff") };
    return host.encode(.{
        .{ .type = "text", .text = text },
        .{ .type = "image", .data = try base64(host, "\x89PNG"), .mimeType = "image/png" },
        .{ .type = "audio", .data = try base64(host, "\xff\xfb\x00"), .mimeType = "audio/mpeg" },
        .{ .type = "resource", .resource = resource },
    });
}

fn base64(host: *Host, bytes: []const u8) ![]const u8 {
    return host.arena.print("{b64}", .{bytes});
}

fn guest(host: *Host, params: Params) ![]const u8 {
    const op, const text, const io = .{ params.op, params.text, host.process.io };
    if (is(op, "echo")) {
        return host.encode(.{ .text = text, .number = params.nested.list[1], .flag = params.flag });
    }
    if (is(op, "cut")) return host.encode(try host.text(text[0..3]));
    if (is(op, "fail")) return host.fail(text);
    if (is(op, "spin")) while (true) std.mem.doNotOptimizeAway(text);
    if (is(op, "allocate")) return host.encode((try host.arena.alloc(u8, 20 << 20)).len);
    if (is(op, "print")) {
        std.debug.print("{s}\n", .{text});
        return "null";
    }
    if (is(op, "env")) return host.encode(host.process.environ_map.get(text));
    if (is(op, "read")) {
        const mount = host.process.preopens.get(std.fs.path.dirname(text).?).?.dir;
        return host.encode(try mount.readFileAlloc(io, std.fs.path.basename(text), host.arena, .unlimited));
    }
    if (is(op, "random")) {
        var number: u64 = undefined;
        io.random(std.mem.asBytes(&number));
        return host.encode(number);
    }
    if (is(op, "now")) return host.encode(std.Io.Clock.real.now(io).toSeconds());
    const caller = try host.caller();
    if (is(op, "context")) return host.encode(.{ caller.actor, caller.user, caller.conversation });
    if (is(op, "report")) {
        try host.log(.warn, text);
        try host.progress(1, 2, text);
        return host.encode(.{ caller.call_id, caller.trace_id });
    }
    if (is(op, "http")) {
        const joint: u8 = if (std.mem.findScalar(u8, text, '?') == null) '?' else '&';
        const url = try host.arena.print("{s}{c}q=%C3%A9+%26", .{ text, joint });
        const request: skillhost.Request = .{ .method = "POST", .url = url, .headers = &.{.{ "X-Ask", "1" }} };
        const reply = host.http(request, try host.encode(.{ .a = 1 })) catch return caught(host);
        const told = for (reply.headers) |header| {
            if (is(header[0], "x-tell")) break header[1];
        } else null;
        return host.encode(.{ reply.status, told, try host.decode(Value, reply.body) });
    }
    if (is(op, "bytes")) {
        const reply = try host.http(.{ .method = "POST", .url = text }, "\x00\xff\n\x80");
        const numbers = try host.arena.alloc(u16, reply.body.len);
        for (numbers, reply.body) |*number, byte| number.* = byte;
        return host.encode(numbers);
    }
    if (is(op, "state")) {
        try host.set(.skill, "a/new", .{ .n = 1 });
        try host.delete(.skill, "a/old");
        _ = try host.update(u8, .skill, "count", increment);
        const new, const old = .{ try host.get(Value, .skill, "a/new"), try host.get(Value, .skill, "a/old") };
        return host.encode(.{ new, old, try host.keys(.skill, "a/") });
    }
    if (is(op, "user_state")) {
        return host.encode(host.update(u8, .user, "n", increment) catch return caught(host));
    }
    if (is(op, "call")) return host.encode(try host.call(Value, .{
        .name = "calculator",
        .arguments = .{ .expression = text },
        .reason = "to test",
        .expected_schema = .{ .required = .{"value"} },
        .max_depth = 1,
        .idempotency_key = text,
    }));
    if (is(op, "same")) return host.encode(params.n);
    if (is(op, "relay")) {
        try host.set(.skill, "n", params.n);
        const body = try host.encode(.{ .n = try host.get(Value, .skill, "n") });
        const reply = try host.decode(Value, (try host.http(.{ .method = "POST", .url = text }, body)).body);
        return host.encode(try host.call(Value, .{ .name = "calculator", .arguments = reply }));
    }
    @panic(text);
}

fn is(a: []const u8, b: []const u8) bool {
    return std.mem.eql(u8, a, b);
}

fn caught(host: *Host) ![]const u8 {
    return host.encode(.{ .caught = host.refusal.kind });
}

fn increment(old: ?u8) u8 {
    return (old orelse 0) + 1;
}
