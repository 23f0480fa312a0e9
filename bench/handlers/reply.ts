import type { APIGatewayProxyEventV2 } from 'aws-lambda';

export type Request = APIGatewayProxyEventV2 & { readonly reply: string };

/** The work of every HTTP contestant: none. The event brings the body to answer with. */
export async function reply(event: Request): Promise<{ statusCode: number; body: string }> {
  return { statusCode: 201, body: event.reply };
}

/** How many operations one call of `resume` finishes. */
export const HALF_DONE = 20;
