const API = process.env.WEATHER_URL ?? "https://api.weather.test";

export async function forecast(city: string, days: number, key: string) {
  const query = new URLSearchParams({ city, days: String(days) });
  const reply = await fetch(`${API}/forecast?${query}`, { headers: { "x-key": key } });
  return reply.ok ? (await reply.json()).high : undefined;
}
